import type { Disk, Entry } from "../kernel/Analysis.ts"
import { DEEP, fitsName, isLiteral } from "../shell/Word.ts"
import { LIKELY_NAMES } from "./GuardedFiles.ts"

/** For all the globs of one call together. */
const MOST_ENTRIES = 50_000
const MOST_MATCHES = 5000

/** Too large to walk, and filled by package managers and compilers. */
const BULK = /\/(?:node_modules|\.git\/objects|\.?venv|target|__pycache__)$/

/** Gives the files below a folder, the nearest first. Once the call has looked at too many, only those at the top. */
export const walker = (disk: Disk): ((top: string) => Array<string>) => {
  let budget = MOST_ENTRIES
  return (top) => {
    const [folders, files]: [Array<string>, Array<string>] = [[top], []]
    for (const folder of folders) {
      for (const { name, isFolder } of disk.list(folder)) {
        const location = `${folder.replace(/\/$/, "")}/${name}`
        if (!isFolder) files.push(location)
        else if (!BULK.test(location)) folders.push(location)
        budget--
      }
      if (budget < 0) break
    }
    return files
  }
}

/** Gives the paths that an absolute word matches, or undefined once the call has looked at too many. */
export const expander = (disk: Disk): ((word: string) => Array<string> | undefined) => {
  let budget = MOST_ENTRIES
  let matches = 0
  const listings = new Map<string, ReadonlyArray<Entry>>()
  const entriesOf = (folder: string): ReadonlyArray<Entry> => {
    const entries = budget < 0 ? [] : (listings.get(folder) ?? disk.list(folder || "/"))
    listings.set(folder, entries)
    budget -= entries.length + 1
    return entries
  }
  const withSubfolders = (top: string): Array<string> => {
    const folders = [top]
    for (const folder of folders) {
      for (const { name, isFolder } of entriesOf(folder)) {
        if (isFolder && !BULK.test(`${folder}/${name}`)) folders.push(`${folder}/${name}`)
      }
    }
    return folders
  }
  const step = (folder: string, segment: string, isSearch: boolean): Array<string> => {
    if (segment === DEEP) return withSubfolders(folder)
    if (isLiteral(segment) && !isSearch) return [`${folder}/${segment}`]
    const names = [...entriesOf(folder).map(({ name }) => name), ...(segment.startsWith(".") ? LIKELY_NAMES : [])]
    return names.filter((name) => fitsName(segment, name)).map((name) => `${folder}/${name}`)
  }
  return (word) => {
    const found = word
      .split("/")
      .filter((segment) => segment !== "")
      .reduce(
        (folders, segment, at, all) => folders.flatMap((folder) => step(folder, segment, all[at - 1] === DEEP)),
        [""],
      )
    matches += found.length
    return budget < 0 || matches > MOST_MATCHES ? undefined : found
  }
}
