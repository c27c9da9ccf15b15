/** Git runs a hook by itself, also in the user's own terminal, so every change to one is put to a person. */
import * as path from "node:path"
import type { AnalysisContext } from "../kernel/Analysis.ts"
import { isInside } from "../shared/Paths.ts"
import { GIT_HOOK_FOLDERS, isInGitHookFolder } from "./GuardedFiles.ts"
import type { FileOperation } from "./Operation.ts"
import { forOneCall, repositoryOf } from "./Repositories.ts"

/** The names in githooks(5), or a wildcard that may stand for one. */
const HOOK_NAME =
  /^(?:(?:pre|post|p4)-[a-z-]+|[a-z-]+-(?:msg|validate|watchman|transaction)|update|proc-receive|push-to-checkout|[^.]*[*?][^.]*)$/

const holds = (folder: string, location: string): boolean => isInside(folder.toLowerCase(), location.toLowerCase())

/** Where the usual hook folders lead, and the hooks in them that are links. */
const linkedHooks = ({ places, disk }: AnalysisContext): Array<string> =>
  places.workspace
    .flatMap((root) => GIT_HOOK_FOLDERS.map((name) => `${root}/${name}`))
    .filter((folder) => disk.kind(folder) === "folder")
    .flatMap((folder) => [folder, ...disk.list(folder).map(({ name }) => `${folder}/${name}`)])
    .filter((it) => !it.endsWith(".sample"))
    .map(disk.follow)

/** `core.hooksPath` can name any folder, such as `scripts`. Git is asked only about a write that could put a hook there. */
const isInChosenFolder = (
  { deep, removes }: FileOperation,
  location: string,
  { places, disk }: AnalysisContext,
): boolean => {
  const hasHookName = HOOK_NAME.test(path.posix.basename(location).toLowerCase())
  const fillsFolder = deep && !removes
  if (disk.git === undefined || !(hasHookName || fillsFolder)) return false
  const parent = path.posix.dirname(location)
  const repositories = [...places.workspace, parent].flatMap((folder) => repositoryOf(disk, folder) ?? [])
  return repositories.map(disk.git.hookFolders).some((answer) => {
    if (typeof answer === "string") return answer === "no-answer" && hasHookName && !/[*?]/.test(location)
    return answer
      .map(disk.follow)
      .some(
        (folder) =>
          (hasHookName && holds(folder, parent) && holds(parent, folder)) || (fillsFolder && holds(location, folder)),
      )
  })
}

/** Whether writing to a location would change a git hook. */
export const gitHookFinder = (context: AnalysisContext): ((operation: FileOperation, location: string) => boolean) => {
  const { disk } = context
  const remembering = { ...context, disk: { ...disk, ...(disk.git && { git: forOneCall(disk.git) }) } }
  let linked: ReadonlyArray<string> | undefined
  return (operation, location) => {
    linked ??= linkedHooks(context)
    return (
      isInGitHookFolder(location) ||
      linked.some((hook) => holds(hook, location) || (operation.deep && holds(location, hook))) ||
      isInChosenFolder(operation, location, remembering)
    )
  }
}
