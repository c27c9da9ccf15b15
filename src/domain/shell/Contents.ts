/** Records what a command does to the content of files: what it throws away, has git keep, or lets out. */

import * as path from "node:path"
import type { Content, Exposed, Saved } from "../coding/Operation.ts"
import { repositoryOf } from "../coding/Repositories.ts"
import { withVariable } from "./Scope.ts"
import { pathsOf, type Shell } from "./Shell.ts"
import { lookUp } from "./Variables.ts"
import { isLiteral, UNKNOWN, within } from "./Word.ts"

/** Paths are given as the command has them, relative to its folder. */
export interface ContentEffects {
  /** `otherwise` is a problem to ask about even if no loss is found. */
  readonly discards: (content: Content, otherwise?: string) => void
  readonly saves: (saved: Saved) => void
  readonly exposes: (exposed: Exposed) => void
  /** It runs this code of the project. `task` follows the command's name in a question. */
  readonly runsScript: (task: string, code: string, args?: ReadonlyArray<string>) => void
  /** The folder that the command is in by now, as `inFolder` changes it. Unknown if it may be one of several. */
  readonly currentFolder: () => string
  /** The top folder of the repository that the command runs in, or else its own folder. */
  readonly repository: () => string
}

const SURELY = "surely"

/** No shell variable can have such a name. */
const variableFor = (saved: Saved): string => JSON.stringify(saved)

/**
 * Runs a git command, and notes what it saves in the scope that follows its success. So `git stash && rm x` counts on
 * the stash, and `git commit; rm x`, where a hook may refuse the commit, does not.
 */
export const rememberingSaves = (shell: Shell, run: () => string): string => {
  const start = shell.operations.length
  const output = run()
  const before = shell.scope
  for (const it of shell.operations.slice(start))
    if (it.kind === "save") shell.scope = withVariable(shell.scope, variableFor(it.saved), SURELY)
  if (shell.scope !== before) shell.ifFailed = before
  return output
}

const savedSoFar = ({ operations, scope }: Shell): Array<Saved> => {
  const saves = operations.flatMap((it) => (it.kind === "save" ? [it.saved] : []))
  const undone = saves.findLastIndex(({ kind }) => kind === "unstash" || kind === "reset")
  return saves.slice(Math.max(undone, 0)).filter((saved) => scope.variables.get(variableFor(saved)) === SURELY)
}

export const discard = (
  shell: Shell,
  by: string,
  words: ReadonlyArray<string>,
  content: Content,
  otherwise?: string,
): void => {
  shell.spend(shell.operations.length / 10)
  for (const folder of content.path === "" ? [] : shell.scope.folders) {
    const source = content.kind === "files" &&
      content.source !== undefined && { source: within(folder, content.source) }
    const placed = { ...content, ...source, path: within(folder, content.path) }
    shell.operations.push({ kind: "discard", content: placed, after: savedSoFar(shell), otherwise, by, words })
  }
}

export const contentEffects = (shell: Shell, by: string, words: ReadonlyArray<string>): ContentEffects => ({
  discards: (content, otherwise) => discard(shell, by, words, content, otherwise),
  saves: (saved) => {
    const [location = UNKNOWN, ...others] = pathsOf(shell, saved.path)
    const isKnown = isLiteral(location) && others.length === 0
    shell.operations.push({
      kind: "save",
      saved: { ...saved, path: isKnown ? shell.context.disk.follow(location) : UNKNOWN },
    })
  },
  exposes: (exposed) => {
    for (const location of exposed.path === "" ? [] : pathsOf(shell, exposed.path))
      shell.operations.push({ kind: "exposure", exposed: { ...exposed, path: location }, by })
  },
  runsScript: (task, code, args = []) => {
    const name = `${by} ${task}`.trim()
    for (const folder of shell.scope.folders)
      shell.operations.push({ kind: "script", code, folder, args, after: savedSoFar(shell), by: name, words })
  },
  currentFolder: () => lookUp(shell, "PWD"),
  repository: () => {
    const { disk } = shell.context
    const tops = shell.scope.folders.map((folder) =>
      isLiteral(folder) ? repositoryOf(disk, path.posix.resolve(disk.follow(folder))) : undefined,
    )
    return (new Set(tops).size === 1 ? tops[0] : undefined) ?? "."
  },
})
