import type { Json } from "../shared/Json.ts"

/** A claim as a tool's extractor proposes it. */
export interface ClaimDraft {
  readonly statement: string
  /** Claims with the same subject and relation agree or disagree by their object. */
  readonly predicate?: { readonly subject: string; readonly relation: string; readonly object: Json }
  /**
   * `direct_observation` is for what the tool measured itself, such as a file's size. Anything that someone wrote is
   * `external_document`, which is the default.
   */
  readonly quality?: "direct_observation" | "model_inference" | "external_document"
  /** The document that it came from: a path, a URL, a chunk id. Claims from one source count once. */
  readonly source?: string
  /** For a tool that reads memory back: the id of the belief that this repeats. Such a result is no new evidence. */
  readonly recalls?: string
}

/** Reads claims out of a result. It gets the recorded form of the call: encoded, with credentials masked. */
export type Extractor = (output: Json, input: Json) => ReadonlyArray<ClaimDraft>
