/** The parameters of each method of `lodestar serve`. The protocol is stable, so only add. See docs/any-agent.md. */

import * as Schema from "effect/Schema"
import { Name } from "../../../domain/kernel/Session.ts"
import { Json } from "../../../domain/shared/Json.ts"
import { CODES, Fields } from "../mcp/JsonRpc.ts"
import { Declaration } from "../PlainTool.ts"

export const Prompt = Schema.Struct({ session: Name, text: Schema.String })

export const Admit = Schema.Struct({
  session: Name,
  tool: Schema.Struct({ ...Declaration.fields, input_schema: Schema.optional(Fields) }),
  arguments: Fields,
  call: Schema.optional(Name),
  wait_ms: Schema.optional(Schema.NonNegative),
  assume_untrusted: Schema.optional(Schema.Boolean),
})
export type Admit = typeof Admit.Type

export const Conclude = Schema.Struct({
  action: Name,
  outcome: Schema.Literal("success", "failure", "unknown"),
  output: Schema.optional(Json),
})
export type Conclude = typeof Conclude.Type

/** Calls that wait for a person, or are admitted and not yet concluded. */
export const MAX_OPEN_CALLS = 1000

/** JSON-RPC's own codes, and two from the range that it leaves to servers. */
export const ERRORS = { ...CODES, notOpen: -32001, tooManyCalls: -32002 } as const

export class RpcError extends Schema.TaggedError<RpcError>()("RpcError", {
  code: Schema.Number,
  problem: Schema.String,
}) {
  override get message(): string {
    return this.problem
  }
}
