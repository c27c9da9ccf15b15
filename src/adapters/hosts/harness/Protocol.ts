import * as Schema from "effect/Schema"
import { Attempt } from "./Report.ts"

const Common = { layer: Schema.optional(Schema.String), timeout: Schema.DurationFromMillis }

/** What the harness asks of a worker: to try the user's module of Layers, or to run a probe once. */
export const Request = Schema.Union(
  Schema.Struct({ kind: Schema.Literal("check"), ...Common }),
  Schema.Struct({
    kind: Schema.Literal("attempt"),
    ...Common,
    name: Schema.String,
    file: Schema.String,
    saboteur: Schema.optional(Schema.Int),
  }),
)
export type Request = typeof Request.Type

export const Reply = Schema.Union(Schema.Literal("ready"), Attempt)
export type Reply = typeof Reply.Type
