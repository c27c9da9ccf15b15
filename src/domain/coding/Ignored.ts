import * as path from "node:path"
import ignore from "ignore"
import { ancestors } from "../Paths.ts"
import type { Disk } from "../Survey.ts"

const LISTS = [".gitignore", ".ignore", ".rgignore"]

/** What a repository's ignore files say of a location. Where they disagree it counts as wanted, whichever would win. */
export const listedAs = (disk: Disk, location: string): "ignored" | "wanted" | undefined => {
  const above = ancestors(location).slice(1)
  const top = above.findIndex((folder) => disk.kind(`${folder}/.git`) !== "absent")
  const verdicts = (top === -1 ? above : above.slice(0, top + 1)).flatMap((folder) =>
    LISTS.filter((name) => top !== -1 || name !== ".gitignore").map((name) =>
      ignore({ ignorecase: false, allowRelativePaths: true })
        .add(disk.text?.(`${folder}/${name}`) ?? "")
        .test(path.posix.relative(folder, location)),
    ),
  )
  if (verdicts.some(({ unignored }) => unignored)) return "wanted"
  return verdicts.some(({ ignored }) => ignored) ? "ignored" : undefined
}
