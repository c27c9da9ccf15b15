import * as path from "node:path"
import type { Disk } from "../Survey.ts"
import { ANY, DEEP, fitsName, isLiteral } from "../shell/Word.ts"
import type { Search } from "./Deed.ts"
import { expander } from "./Files.ts"

/** An optional group, a look-around or a coded character: what such a pattern needs is not worked out. */
const INTRICATE = /\)\\?[?*{]|\(\?|\\[xuopcNQ\d]/i
const NO_FIXED_TEXT = /\\[^|{?]|\[\^?\]?(?:\[:\w+:\]|[^\]\n]){0,200}\]|\w?\\?(?:[?*]|\{[\d,\\]{0,20}\})/g

/** For each alternative of a pattern, words that a matching line must have. It errs towards matching. */
const wordsNeeded = (pattern: string): Array<Array<string>> =>
  INTRICATE.test(pattern) || !isLiteral(pattern)
    ? [[]]
    : pattern
        .replace(NO_FIXED_TEXT, " ")
        .toLowerCase()
        .split(/[|\n]/)
        .map((alternative) => alternative.match(/\w+/g) ?? [])

const mayPrint = ({ patterns, only, except }: Search, name: string, text: string | undefined): boolean => {
  const fits = (glob: string): boolean => fitsName(glob, name)
  if ((only.length > 0 && !only.some(fits)) || except.some(fits)) return false
  const needs = patterns.flatMap(wordsNeeded)
  const isMatch = (line: string): boolean => needs.some((words) => words.every((word) => line.includes(word)))
  return text === undefined || (text.toLowerCase().match(/[^\n]+/g) ?? []).some(isMatch)
}

/** Gives the hidden secret files below a folder, such as `.env`, of which a search may print a line. */
export const secretFinder = (
  disk: Disk,
  isSecret: (file: string) => boolean,
): ((folder: string, search: Search) => Array<string>) => {
  const expand = expander(disk)
  const found = new Map<string, ReadonlyArray<string>>()
  // Of a folder that is too large to walk, the top is still seen.
  const secretsIn = (folder: string): Array<string> =>
    [...new Set(expand(`${folder}/${DEEP}/.${ANY}`) ?? expander(disk)(`${folder}/.${ANY}`))].filter(
      (file) => disk.kind(file) === "file" && isSecret(file),
    )
  return (folder, search) => {
    const files = found.get(folder) ?? secretsIn(folder)
    found.set(folder, files)
    return files.filter((file) => mayPrint(search, path.posix.basename(file), disk.text?.(file)))
  }
}
