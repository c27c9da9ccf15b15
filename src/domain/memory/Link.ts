import * as Schema from "effect/Schema"
import type { Belief } from "./Belief.ts"

/** One place where a belief was met. */
export const Met = Schema.Struct({
  role: Schema.Literal("source"),
  session: Schema.String,
  tool: Schema.String,
  source: Schema.String,
  /** The path, URL or id that was read, where that is known. */
  document: Schema.optional(Schema.String),
})
export type Met = typeof Met.Type

/** A call that recalled the belief, or whose target it vouched for. */
export const Used = Schema.Struct({
  role: Schema.Literal("recall", "target"),
  action: Schema.String,
  session: Schema.String,
  tool: Schema.String,
})

/** A decision that rests on the belief, or a note that repeats it. */
export const Derived = Schema.Struct({ role: Schema.Literal("decision", "note"), id: Schema.String })

export const Link = Schema.Union(Met, Used, Derived)
export type Link = typeof Link.Type

/** Where a belief that was read from a result was first met, as far as the belief itself says. */
export const firstMet = ({ kind, session, tool, source, evidence }: Belief): Met => ({
  role: "source",
  session,
  tool,
  source,
  ...(kind !== "call" && { document: evidence[0]?.source }),
})
