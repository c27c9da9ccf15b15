import * as Schema from "effect/Schema"
import * as Signature from "../shared/Signature.ts"

/** An approver's signed word that content was removed. It stands in the event whose payload it replaces. */
export const Tombstone = Schema.Struct({
  /** `erased`: this event's payload. `pruned`: that, and all the session's events before it. */
  kind: Schema.Literal("erased", "pruned"),
  at: Schema.String,
  by: Schema.String,
  reason: Schema.optional(Schema.String),
  /** Every belief that outlived the removal still follows from the ledger. Earlier releases did not see to that. */
  beliefs_kept: Schema.optional(Schema.Boolean),
  key: Schema.String,
  signature: Schema.String,
})
export type Tombstone = typeof Tombstone.Type

/** `event` is the hash of the event, which covers its place and all before it. */
export const sign = (
  signer: Signature.Signer,
  event: string,
  terms: Omit<Tombstone, "key" | "signature">,
): Tombstone => {
  const statement = { ...terms, key: signer.key }
  return { ...statement, signature: signer.sign("tombstone", { ...statement, event }) }
}

export const isSignedBy = (
  keys: ReadonlyArray<string>,
  event: string,
  { signature, ...statement }: Tombstone,
): boolean =>
  keys.includes(statement.key) && Signature.verify(statement.key, "tombstone", { ...statement, event }, signature)
