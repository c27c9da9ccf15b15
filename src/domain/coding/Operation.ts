import type { Exemptions } from "../kernel/Exemptions.ts"
import type { Search } from "./Search.ts"

/**
 * `look` sees a name but no content. `use` hands the file to a program that may do anything with it. `run` takes code
 * from a file, or from the project in a folder.
 */
export type Access = "look" | "read" | "use" | "run" | "write"

export interface FileOperation {
  readonly kind: "file"
  readonly access: Access
  /** An absolute word, perhaps with wildcards. */
  readonly path: string
  /** Whether all that is inside a folder is meant too. */
  readonly deep: boolean
  /** Set if all of it surely goes, as opposed to perhaps being written over. */
  readonly removes?: boolean
  /** Set if it shows what is in the folder's files. */
  readonly search?: Search
  /** The command or tool, in a word or two. */
  readonly by: string
}

export interface Run {
  readonly kind: "run"
  /** The program's name, without its folder, and its arguments. */
  readonly words: ReadonlyArray<string>
  /** False if it only reads. */
  readonly changes: boolean
}

/**
 * `outward` is what a program does by its nature, which the policy may trust. `unclear` cannot be known beforehand.
 * `secret` shows credentials. `forbidden` would let the agent out of Lodestar's hands.
 */
export type RiskCategory = "outward" | "unclear" | "secret" | "forbidden"

export interface Concern {
  readonly kind: "concern"
  readonly category: RiskCategory
  /** Names the command: "git push publishes commits". */
  readonly message: string
  /** Left out if the question is always due. */
  readonly unless?: Exemptions | undefined
  readonly words: ReadonlyArray<string>
  /** The URLs that it connects to, where the program is known. Otherwise they are the words that start with http. */
  readonly links?: ReadonlyArray<string> | undefined
}

/** One thing that a coding agent's call would do. */
export type Operation = FileOperation | Run | Concern

export const unclear = (message: string): Concern => ({ kind: "concern", category: "unclear", message, words: [] })
