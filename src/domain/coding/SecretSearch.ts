import * as path from "node:path"
import type { AnalysisContext } from "../kernel/Analysis.ts"
import { hasSecretName, type SecretSource, secretAt, secretsIn } from "../provenance/SecretValues.ts"
import { fitsName, isLiteral } from "../shell/Word.ts"
import { walker } from "./Files.ts"
import { ignoreLists, type ListedAs } from "./Ignored.ts"
import type { Search } from "./Search.ts"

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

/** Once a call has read this much, a secret file is taken to match. */
const MOST_CHARACTERS = 4 * 1024 * 1024

const isChosen = ({ only, except }: Search, file: string): boolean => {
  const fits = (glob: string): boolean => fitsName(glob, path.posix.basename(file))
  return (only.length === 0 || only.some(fits)) && !except.some(fits)
}

const isSkipped = (listedAs: ListedAs, { skips }: Search, folder: string, file: string): boolean => {
  if (!skips.ignored && !skips.hidden) return false
  const listed = listedAs(file)
  if (skips.hidden && listed !== "wanted" && path.posix.basename(file).startsWith(".")) return true
  // A folder that is asked for by name is searched even if it is ignored. Any name in it tells whether it is.
  return skips.ignored && listed === "ignored" && listedAs(`${folder}/_`) !== "ignored"
}

/** A file such as `.npmrc` is often committed with plain settings, so a line that has no secret in it is not counted. */
const mayShow = ({ patterns, context }: Search, text: string, source: SecretSource): boolean => {
  const needs = patterns.flatMap(wordsNeeded)
  const isMatch = (line: string): boolean => needs.some((words) => words.every((word) => line.includes(word)))
  const matched = (text.match(/[^\n]+/g) ?? []).filter((line) => isMatch(line.toLowerCase()))
  if (matched.length === 0 || source === "marked") return matched.length > 0
  const shown = context ? text : matched.join("\n")
  return secretsIn(text, source).some((secret) => shown.includes(secret))
}

/** Gives the first secret file below a folder, such as `.env`, of which a search may show a secret. */
export const secretFinder = ({
  disk,
  places,
  policy,
}: AnalysisContext): ((folder: string, search: Search) => string | undefined) => {
  const marked = policy.secrets?.paths ?? []
  const filesBelow = walker(disk)
  const listedAs = ignoreLists(disk)
  const found = new Map<string, ReadonlyArray<readonly [string, SecretSource]>>()
  const secretsBelow = (folder: string) =>
    filesBelow(folder).flatMap((file) => {
      const source = marked.length > 0 || hasSecretName(file) ? secretAt(marked, file, places) : undefined
      return source === undefined ? [] : [[file, source] as const]
    })
  let read = 0
  const shows = (search: Search, file: string, source: SecretSource): boolean => {
    const text = read > MOST_CHARACTERS ? undefined : disk.text?.(file)
    read += text?.length ?? 0
    return text === undefined ? disk.kind(file) === "file" : mayShow(search, text, source)
  }
  return (folder, search) => {
    const files = found.get(folder) ?? secretsBelow(folder)
    found.set(folder, files)
    return files.find(
      ([file, source]) =>
        isChosen(search, file) && !isSkipped(listedAs, search, folder, file) && shows(search, file, source),
    )?.[0]
  }
}
