import type { Part } from "../policy/Gate.ts"
import type { PolicyDocument } from "../policy/PolicyDocument.ts"
import type { Reason } from "../policy/Ruling.ts"
import type { SecretSource } from "../provenance/SecretValues.ts"
import type { Candidate } from "../provenance/Targets.ts"
import type { Json } from "../shared/Json.ts"
import type { Places } from "../shared/Paths.ts"
import type { Terms } from "./Contract.ts"
import type { Exemptions } from "./Exemptions.ts"
import type { Git } from "./Git.ts"

export interface Entry {
  readonly name: string
  /** False for a link to a folder. */
  readonly isFolder: boolean
}

/** The little that an analysis may ask of the file system. Paths are absolute. */
export interface Disk {
  /** Where a path leads, whether or not a file is there. */
  readonly follow: (path: string) => string
  readonly list: (folder: string) => ReadonlyArray<Entry>
  /** `unseen` where there is no disk to look at. */
  readonly kind: (path: string) => "folder" | "file" | "absent" | "unseen"
  /** Undefined unless it is a plain file of at most 1 MiB that can be read. */
  readonly text?: (path: string) => string | undefined
  /** Left out where there is no disk to look at. Nothing is cached, so each answer is current. */
  readonly git?: Git
}

export interface AnalysisContext {
  readonly places: Places
  readonly disk: Disk
  readonly policy: PolicyDocument
  readonly stateFolder: string
}

/** What one call would do, for a tool such as a shell, whose name alone says little. It can only tighten. */
export interface Analysis {
  readonly terms: Terms
  readonly reasons: ReadonlyArray<Reason>
  readonly parts: ReadonlyArray<Part>
  /** Traced besides those that the grade declares. */
  readonly targets: ReadonlyArray<Candidate>
  readonly secret: SecretSource | undefined
  readonly exempt?: {
    /** What would make each of its reasons needless, for the reasons that can be. */
    readonly risks: ReadonlyArray<Exemptions>
    /** The analysis without the reasons whose exemptions are met. */
    readonly without: (met: { readonly has: (exemptions: Exemptions) => boolean }) => Analysis
    readonly target: (target: Candidate) => Exemptions | undefined
  }
  /** Whether one of its reasons is that work or data would be destroyed. */
  readonly destroys?: boolean
  /** The files and folders that it would create. */
  readonly creates?: ReadonlyArray<string>
  /** Where it would move files to. */
  readonly movesTo?: ReadonlyArray<string>
}

export type Analyzer = (args: Json, context: AnalysisContext) => Analysis
