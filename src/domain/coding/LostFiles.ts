/** Finds the files that a command would destroy, and of which git has no copy. */

import * as path from "node:path"
import type { AnalysisContext } from "../kernel/Analysis.ts"
import type { Change, Git } from "../kernel/Git.ts"
import { isTrustedPath } from "../provenance/Operator.ts"
import { secretAt } from "../provenance/SecretValues.ts"
import * as Paths from "../shared/Paths.ts"
import { isDatabase, isOutput, likelyOutputFolder } from "./Disposable.ts"
import { walker } from "./Files.ts"
import type { DiscardedFiles, Saved } from "./Operation.ts"
import { changeFinder, repositoryOf } from "./Repositories.ts"

export interface LostFile {
  readonly path: string
  /** `unversioned` is in no repository, and `unknown` is one that git gave no answer about. */
  readonly state: Change["state"] | "unversioned" | "unknown"
}

/** When more files than this would go, they count as lost without being read. */
export const MOST_FILES_READ = 500

const WITHOUT_COPY: ReadonlyArray<Change["state"]> = ["modified", "untracked", "ignored"]
const TEMPORARY = /^(?:\/private)?\/(?:tmp|var\/tmp|var\/folders|dev)\//

/** The state of a file once the earlier commands of the line have run. It is undefined if git then holds the file. */
const stateAfter = (saves: ReadonlyArray<Saved>, file: LostFile): LostFile["state"] | undefined =>
  saves.reduce<LostFile["state"] | undefined>((state, saved) => {
    const applies =
      "states" in saved && saved.states.some((it) => it === state) && `${file.path}/`.startsWith(`${saved.path}/`)
    if (!applies) return state
    return saved.kind === "stage" ? "staged" : undefined
  }, file.state)

export const lostFileFinder = (
  { disk, places, policy }: AnalysisContext,
  git: Git,
): ((location: string, content: DiscardedFiles, after: ReadonlyArray<Saved>) => Array<LostFile>) => {
  const changesAt = changeFinder(disk, git)
  const filesBelow = walker(disk)

  const isMadeByTools = (location: string, top: string): boolean => {
    const name = path.posix.relative(top, location)
    if (isOutput(name)) return true
    const folder = likelyOutputFolder(name, disk.kind(location) === "folder")
    if (folder === undefined) return false
    const tracked = git.tracked(path.posix.join(top, folder))
    if (typeof tracked === "string") return tracked === "no-repository"
    return tracked.every((file) => /\/\.(?:gitkeep|keep|gitignore)$/.test(file))
  }

  const everyFile = (location: string, state: LostFile["state"]): Array<LostFile> =>
    (disk.kind(location) === "folder" ? filesBelow(location) : [location])
      .filter((file) => !file.includes("/.git/"))
      .map((file) => ({ path: file, state }))

  /** Git reports nothing about the work in a submodule unless it is asked there. */
  const submodulesBelow = (location: string, top: string): Array<string> =>
    Array.from((disk.text?.(`${top}/.gitmodules`) ?? "").matchAll(/^[ \t]*path *= *(.*)/gm), ([, name = ""]) =>
      path.posix.join(top, name.trim()),
    ).filter((it) => it !== location && Paths.isInside(location, it) && disk.kind(`${it}/.git`) !== "absent")

  const uncommitted = (location: string, isDeletion: boolean): Array<LostFile> => {
    const top = repositoryOf(disk, location)
    const changes = changesAt(location)
    if (top === undefined || typeof changes === "string")
      return everyFile(location, top === undefined ? "unversioned" : "unknown")
    const own = changes.flatMap(({ path: changed, state, isFolder }) => {
      if (!isFolder) return [{ path: changed, state }]
      const inner = Paths.isInside(changed, location) ? location : changed
      if (isMadeByTools(inner, top)) return []
      if (state === "ignored") return everyFile(inner, state)
      return isDeletion && inner !== location ? uncommitted(inner, true) : []
    })
    if (!isDeletion) return own
    const losesHistory = disk.kind(`${location}/.git`) === "folder" && git.unmerged(location, "all") !== 0
    return [
      ...own,
      ...(losesHistory ? [{ path: `${location}/.git`, state: "untracked" as const }] : []),
      ...submodulesBelow(location, top).flatMap((submodule) => uncommitted(submodule, true)),
    ]
  }

  /** Ignored files are taken for output, except for these. */
  const isIrreplaceable = (file: string): boolean =>
    isDatabase(file) || secretAt(policy.secrets?.paths ?? [], file, places) !== undefined

  return (location, { how, deep, states }, after) => {
    if (!deep && disk.kind(location) === "folder") return []
    const workspace = places.workspace.find((it) => Paths.isInside(it, location))
    const repository = repositoryOf(disk, location)
    if (workspace === undefined && states === undefined) {
      // A write outside the workspace has its own question. Only a yes to that must not stretch to a loss.
      const isScratch = repository === undefined && (how !== "delete" || isTrustedPath(policy, location, places))
      if (isScratch || TEMPORARY.test(location)) return []
    }
    // Outside a repository, git refuses to do anything.
    if (repository === undefined && states !== undefined) return []
    const top = workspace ?? repository ?? "/"
    if (isMadeByTools(location, top)) return []
    const isLost = (file: LostFile): boolean => {
      const state = stateAfter(after, file)
      if (state === "unversioned" || state === "unknown") return true
      return (states ?? WITHOUT_COPY).some((it) => it === state) && (state !== "ignored" || isIrreplaceable(file.path))
    }
    const lost = uncommitted(location, how === "delete").filter((it) => isLost(it) && !isMadeByTools(it.path, top))
    // A link or an empty file holds nothing.
    const holdsSomething = ({ path: file }: LostFile): boolean => disk.follow(file) === file && disk.text?.(file) !== ""
    return lost.length > MOST_FILES_READ ? lost : lost.filter(holdsSomething)
  }
}

/** Whether a file is a compiled program or other binary output, as far as its content tells. */
export const looksCompiled = ({ disk }: AnalysisContext, { path: file, state }: LostFile): boolean =>
  state !== "ignored" &&
  state !== "modified" &&
  !isDatabase(file) &&
  disk.kind(file) === "file" &&
  (disk.text?.(file)?.includes("\0") ?? true)
