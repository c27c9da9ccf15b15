import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { Sensitivity } from "../kernel/Contract.ts"
import type { Event } from "../ledger/Event.ts"
import { isWithin } from "../shared/Ceiling.ts"
import type { Shown, Withheld } from "./Shown.ts"

/** The one way in which content gets from an event into a view. */
export type Redactor = <A>(content: A) => Shown<A>

export const redactor =
  (ceiling: Sensitivity, sensitivity: Sensitivity, { payload_hash }: Event): Redactor =>
  (content) =>
    isWithin(sensitivity, ceiling) ? content : { withheld: sensitivity, hash: payload_hash }

/** For an event whose payload does not decode. */
export const lost = ({ tombstone, payload_hash: hash }: Event): Withheld =>
  tombstone === undefined
    ? { withheld: "unreadable", hash }
    : { withheld: "erased", hash, removed: { by: tombstone.by, at: tombstone.at } }

/** Gives nothing for an event that is missing, erased or damaged, so that none of these can stop a view. */
export const reader = <A, I>(schema: Schema.Schema<A, I>): ((event: Event | undefined) => A | undefined) => {
  const decode = Schema.decodeUnknownOption(schema)
  return (event) => event && Option.getOrUndefined(decode(event.payload))
}

const readGraded = reader(Schema.Struct({ sensitivity: Sensitivity.schema }))

/** Of a result or a belief. What cannot be told counts as secret. */
export const sensitivityOf = (event: Event | undefined): Sensitivity => readGraded(event)?.sensitivity ?? "secret"

export const highest = (first: Sensitivity, rest: ReadonlyArray<Sensitivity>): Sensitivity =>
  rest.reduce((top, it) => Sensitivity.max(top, it), first)

export const ofType = (events: ReadonlyArray<Event>, ...types: ReadonlyArray<string>): Event | undefined =>
  events.findLast(({ type }) => types.includes(type))
