import * as Schema from "effect/Schema"
import * as Contract from "../kernel/Contract.ts"

/** What an MCP server says of its own tool. Only these exact values count, so a malformed hint loosens nothing. */
export const Annotations = Schema.Struct({
  readOnlyHint: Schema.optional(Schema.Unknown),
  destructiveHint: Schema.optional(Schema.Unknown),
  openWorldHint: Schema.optional(Schema.Unknown),
})
export type Annotations = typeof Annotations.Type

/** MCP's defaults are the worst case: a tool writes, destroys and reaches the open world unless it says otherwise. */
export const contractOf = ({ readOnlyHint, destructiveHint, openWorldHint }: Annotations = {}): Contract.Contract => {
  if (readOnlyHint === true) return Contract.complete(openWorldHint === false ? "L0" : "L1")
  if (openWorldHint !== false) return Contract.complete("L4")
  return Contract.complete("L3", { reversibility: destructiveHint === false ? "compensable" : "irreversible" })
}
