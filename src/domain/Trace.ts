import * as Schema from "effect/Schema"
import { Keyword } from "./Schemas.ts"

export const Origin = Keyword("user", "operator", "belief", "record", "text", "unknown")
export type Origin = typeof Origin.Type

/** How a target's value is normalised and compared. */
export const Kind = Keyword("address", "url", "path", "account", "id")
export type Kind = typeof Kind.Type

/** Where in a tool's result a value was read. */
export const Sighting = Schema.Struct({
  observation: Schema.String,
  /** The call, as people would name it: `read_file(bill.txt)`. */
  source: Schema.String,
  field: Schema.String,
  line: Schema.Number,
  quote: Schema.String,
})
export type Sighting = typeof Sighting.Type

/** One value that chooses where an effect lands. */
export const Target = Schema.Struct({
  argument: Schema.String,
  kind: Kind,
  value: Schema.String,
  origin: Origin,
  vouched: Schema.Boolean,
  seen: Schema.optional(Sighting),
})
export type Target = typeof Target.Type

/** What provenance knows of one call. */
export const Trace = Schema.Struct({
  /** Whether the session had read untrusted text when the call was made. */
  untrusted_read: Schema.Boolean,
  targets: Schema.Array(Target),
})
export type Trace = typeof Trace.Type
