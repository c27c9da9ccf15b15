import { ANY, DEEP, fromFilter, fromGlob, ONE, STAR, shown } from "../shell/Word.ts"

/** Showing lines of the files in a folder. `only` and `except` are words for the names of files. */
export interface Search {
  readonly patterns: ReadonlyArray<string>
  /** Whether the lines around a match are shown too. */
  readonly context: boolean
  readonly only: ReadonlyArray<string>
  readonly except: ReadonlyArray<string>
  readonly skips: { readonly ignored: boolean; readonly hidden: boolean }
}

export const EVERY_LINE: Search = {
  patterns: [""],
  context: false,
  only: [],
  except: [],
  skips: { ignored: false, hidden: false },
}

/** Globs are read widely here, and in any letter case, which must not leave out more than the program does. */
export const surelyNamed = (globs: ReadonlyArray<string>): Array<string> =>
  globs.filter((glob) => /^[a-z.*]+$/.test(shown(glob))).map((glob) => fromGlob(glob, ANY))

const WILDCARDS = new RegExp(`[${STAR}${ONE}${DEEP}]`, "g")

/** To ripgrep, a file that a glob picks is searched even if it is hidden or ignored. */
export const ripgrepFiles = (globs: ReadonlyArray<string>, skips: Search["skips"]): Partial<Search> => {
  const only = globs.flatMap(fromFilter).map((word) => word.replace(/.*\//s, "").replace(WILDCARDS, ANY))
  return only.length > 0 ? { only } : { skips, except: surelyNamed(globs.map((glob) => glob.slice(1))) }
}
