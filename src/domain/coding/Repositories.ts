import * as path from "node:path"
import { portablePath } from "../approvals/Permission.ts"
import type { Disk } from "../kernel/Analysis.ts"
import type { Answer, Change, Git } from "../kernel/Git.ts"
import * as Paths from "../shared/Paths.ts"
import { shorten } from "../shared/Text.ts"
import { isLiteral, isUnknown } from "../shell/Word.ts"
import { expander } from "./Files.ts"

/** Each question starts a process. Past this many in one call, git counts as not answering. */
const MOST_QUESTIONS = 40

/** The top folder of the repository that holds a location. */
export const repositoryOf = (disk: Disk, location: string): string | undefined =>
  Paths.ancestors(location).find((folder) => /^f/.test(disk.kind(`${folder}/.git`)))

/** Git for the length of one call: it answers each question once, and is not asked again after it has failed. */
export const forOneCall = (git: Git): Git => {
  const answers = new Map<string, unknown>()
  let hasFailed = false
  const once = <A>(key: ReadonlyArray<unknown>, ask: () => Answer<A>): Answer<A> => {
    const id = JSON.stringify(key)
    if (!answers.has(id)) answers.set(id, hasFailed || answers.size >= MOST_QUESTIONS ? "no-answer" : ask())
    hasFailed ||= answers.get(id) === "no-answer"
    return answers.get(id) as Answer<A>
  }
  return {
    changes: (location) => once(["changes", location], () => git.changes(location)),
    tracked: (location) => once(["tracked", location], () => git.tracked(location)),
    stashes: (folder) => once(["stashes", folder], () => git.stashes(folder)),
    hookFolders: (folder) => once(["hookFolders", folder], () => git.hookFolders(folder)),
    unmerged: (...args) => once(["unmerged", args], () => git.unmerged(...args)),
    compared: (...args) => once(["compared", args], () => git.compared(...args)),
    patch: (...args) => once(["patch", args], () => git.patch(...args)),
  }
}

/** Gives the changes that bear on a location. After two narrow questions, one about the whole repository serves all. */
export const changeFinder = (disk: Disk, git: Git): ((location: string) => Answer<ReadonlyArray<Change>>) => {
  const asked = new Set<string>()
  return (location) => {
    const top = repositoryOf(disk, location)
    if (top === undefined) return "no-repository"
    if (asked.size < 2) asked.add(location)
    const changes = git.changes(asked.has(location) ? location : top)
    if (typeof changes === "string") return changes
    const isBelow = (inner: string, outer: string): boolean => inner === outer || inner.startsWith(`${outer}/`)
    return changes.filter((it) => isBelow(it.path, location) || (it.isFolder && isBelow(location, it.path)))
  }
}

/** Gives the paths on disk that a word stands for. A word that cannot be followed is asked about elsewhere. */
export const pathFinder = (disk: Disk): ((word: string) => Array<string>) => {
  const expand = expander(disk)
  return (word) => {
    if (isUnknown(word) || word.length > Paths.PATH_MAX) return []
    return (isLiteral(word) ? [word] : (expand(word) ?? [])).filter((it) => disk.kind(it) !== "absent")
  }
}

/** A file's name for a message: relative to the workspace, if it is there. */
export const shortName = (location: string, places: Paths.Places): string => {
  const root = places.workspace.find((it) => Paths.isInside(it, location))
  return shorten(root === undefined ? portablePath(location, places) : path.posix.relative(root, location), 80)
}
