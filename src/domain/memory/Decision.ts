import * as Schema from "effect/Schema"
import { Json } from "../shared/Json.ts"

/** What an agent says when it declares a decision. */
export const Declaration = Schema.Struct({
  question: Schema.String,
  choice: Schema.String,
  rationale: Schema.optional(Schema.String),
  /** The ids of the beliefs that it rests on. */
  belief_dependencies: Schema.Array(Schema.String),
})
export type Declaration = typeof Declaration.Type

/** The payload of `decision.made`. */
export const Decision = Schema.Struct({
  id: Schema.String,
  ...Declaration.fields,
  /** The action that the kernel made it for. Absent when the agent declared it. */
  synthesized_for: Schema.optional(Schema.String),
  project: Schema.String,
  session: Schema.String,
  made_by: Schema.String,
  made_at: Schema.String,
})
export type Decision = typeof Decision.Type

/** The payload of `revision.recorded`: something that was settled has to be seen differently. */
export const Revision = Schema.Struct({
  id: Schema.String,
  target_type: Schema.Literal("belief", "decision"),
  target_id: Schema.String,
  changes: Schema.Array(Schema.Struct({ field: Schema.String, old_value: Json, new_value: Json })),
  triggered_by: Schema.String,
  rationale: Schema.String,
  /** The ids of the events that led to it. */
  causes: Schema.Array(Schema.String),
  at: Schema.String,
})
export type Revision = typeof Revision.Type
