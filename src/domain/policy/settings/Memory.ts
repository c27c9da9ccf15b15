import * as Schema from "effect/Schema"
import { Sensitivity } from "../../kernel/Contract.ts"
import { Keyword, OneOrMore } from "../../shared/Schemas.ts"
import { Span } from "../../shared/Time.ts"

/** The policy's `memory` section: what may enter an agent's context. No setting admits an unsupported or unclean belief. */
export const MemorySettings = Schema.Struct({
  allowed_retrieval_statuses: Schema.optional(OneOrMore(Keyword("normal", "restricted", "privileged_only"))),
  freshness_max_age: Schema.optional(Span),
  sensitivity_ceiling: Schema.optional(Sensitivity.schema),
  include_contradictions: Schema.optional(Schema.Boolean),
  include_uncertainties: Schema.optional(Schema.Boolean),
})
export type MemorySettings = typeof MemorySettings.Type
