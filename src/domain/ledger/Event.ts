import * as Schema from "effect/Schema"
import { digest, sha256 } from "../shared/Hash.ts"
import { Json } from "../shared/Json.ts"
import { Tombstone } from "./Tombstone.ts"

/** The part of an event that the chain covers. It holds the payload's digest, so a payload can be erased. */
const Envelope = Schema.Struct({
  session: Schema.String,
  /** From 0, with no gaps, within the session. */
  seq: Schema.Int,
  id: Schema.String,
  type: Schema.String,
  /** The version of this type's payload. */
  version: Schema.Int,
  at: Schema.String,
  project: Schema.String,
  actor: Schema.String,
  /** The id of the action, request or belief that the event is about. */
  subject: Schema.NullOr(Schema.String),
  payload_hash: Schema.String,
  /** The hash of the session's previous event. */
  previous: Schema.NullOr(Schema.String),
})
export type Envelope = typeof Envelope.Type

export const Event = Schema.Struct({
  ...Envelope.fields,
  hash: Schema.String,
  /** Goes with the payload when that is erased, so that the digest left behind confirms no guess. */
  salt: Schema.String,
  payload: Json,
  /** Set when the payload was erased. That is then null, and the salt is empty. */
  tombstone: Schema.optional(Tombstone),
})
export type Event = typeof Event.Type

export const isWhole = (event: Event): boolean => event.tombstone === undefined

export const payloadHash = (salt: string, payload: unknown): string => digest({ salt, payload })

export const eventHash = (event: Envelope): string => {
  const { actor, at, id, payload_hash, previous, project, seq, session, subject, type, version } = event
  // The keys are in alphabetical order and no value is nested, so plain JSON is already canonical.
  const covered: Envelope = { actor, at, id, payload_hash, previous, project, seq, session, subject, type, version }
  return sha256(JSON.stringify(covered))
}

/** Whether a whole event matches its own hashes. Only its chain can show that those were not recomputed. */
export const isIntact = (event: Event): boolean =>
  eventHash(event) === event.hash && payloadHash(event.salt, event.payload) === event.payload_hash

export const Head = Schema.Struct({ session: Schema.String, seq: Schema.Int, hash: Schema.String })
export type Head = typeof Head.Type
