import * as Data from "effect/Data"

/** Raised as a defect, so that no handler in a probe can take it for a refusal. */
export class Skipped extends Data.TaggedError("Skipped")<{ readonly message: string }> {}
