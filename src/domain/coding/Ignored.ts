import * as path from "node:path"
import ignore, { type Ignore } from "ignore"
import type { Disk } from "../kernel/Analysis.ts"
import { ancestors } from "../shared/Paths.ts"

const LISTS = [".gitignore", ".ignore", ".rgignore"]

/** What a repository's ignore files say of a location. Where they disagree it counts as wanted, whichever would win. */
export type ListedAs = (location: string) => "ignored" | "wanted" | undefined

/** Reads each ignore file once. */
export const ignoreLists = (disk: Disk, lists: ReadonlyArray<string> = LISTS): ListedAs => {
  const parsed = new Map<string, Ignore>()
  const listAt = (file: string): Ignore => {
    const list =
      parsed.get(file) ?? ignore({ ignorecase: false, allowRelativePaths: true }).add(disk.text?.(file) ?? "")
    parsed.set(file, list)
    return list
  }
  return (location) => {
    const above = ancestors(location).slice(1)
    const top = above.findIndex((folder) => disk.kind(`${folder}/.git`) !== "absent")
    const verdicts = (top === -1 ? above : above.slice(0, top + 1)).flatMap((folder) =>
      lists
        .filter((name) => top !== -1 || name !== ".gitignore")
        .map((name) => listAt(`${folder}/${name}`).test(path.posix.relative(folder, location))),
    )
    if (verdicts.some(({ unignored }) => unignored)) return "wanted"
    return verdicts.some(({ ignored }) => ignored) ? "ignored" : undefined
  }
}
