/** What an analysis may ask git. Every question starts a process, so ask only when the answer decides something. */

/** A path whose content is not what the last commit holds. */
export interface Change {
  readonly path: string
  /** `staged` differs from the last commit only in the index. `modified` also differs from the index. */
  readonly state: "modified" | "staged" | "deleted" | "untracked" | "ignored"
  /** An ignored folder, or a repository inside this one, is one change however much it holds. */
  readonly isFolder: boolean
}

/** What `git diff` or `git log` is asked to compare. A revision is never read as an option. */
export type Comparison =
  | { readonly kind: "diff"; readonly revisions: ReadonlyArray<string>; readonly staged: boolean }
  | { readonly kind: "log"; readonly revisions: ReadonlyArray<string> | "all"; readonly commits: number }

/** `no-answer` means that git is missing, failed or took too long. Treat it as the worst answer. */
export type Answer<A> = A | "no-repository" | "no-answer"

/** Locations are absolute and literal, with no link among their folders. Submodules are not looked into. */
export interface Git {
  /** The changes at or below a location, or the ignored folder that holds it. A clean tracked file has none. */
  readonly changes: (location: string) => Answer<ReadonlyArray<Change>>
  /** The files in the index at or below a location. */
  readonly tracked: (location: string) => Answer<ReadonlyArray<string>>
  /** The folders that `core.hooksPath` names, for the repository around a folder. */
  readonly hookFolders: (folder: string) => Answer<ReadonlyArray<string>>
  /** How many entries the stash has. */
  readonly stashes: (folder: string) => Answer<number>
  /** How many commits only these local branches hold. With `all`, how many no remote is known to hold. */
  readonly unmerged: (folder: string, branches: ReadonlyArray<string> | "all") => Answer<number>
  /** The files at or below a location that a comparison finds changed. */
  readonly compared: (location: string, comparison: Comparison) => Answer<ReadonlyArray<string>>
  /** The patch that a comparison gives for one file. */
  readonly patch: (file: string, comparison: Comparison) => Answer<string>
}
