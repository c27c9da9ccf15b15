/** The content blocks of Anthropic's Messages API, which Claude Code's session files hold too. */

import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { Json } from "../../../domain/shared/Json.ts"
import { nullable, outputOf, type Step, UNSEEN_RESULT } from "./Step.ts"

const Block = Schema.Struct({
  type: nullable(Schema.String),
  text: nullable(Schema.String),
  id: nullable(Schema.String),
  name: nullable(Schema.String),
  server_name: nullable(Schema.String),
  input: nullable(Json),
  tool_use_id: nullable(Schema.String),
  content: nullable(Json),
  is_error: nullable(Schema.Boolean),
})
type Block = typeof Block.Type

export const Blocks = Schema.Union(Schema.String, Schema.Array(Block))

export const blocksOf = (content: typeof Blocks.Type): ReadonlyArray<Block> =>
  typeof content === "string" ? [{ type: "text", text: content }] : content

/** The call or result that a block holds, if any. */
export const toolSteps = ({ type = "", id = "", name = "", input = {}, ...rest }: Block): Array<Step> => {
  if (type === "tool_use" || type === "mcp_tool_use") {
    const tool = rest.server_name === undefined ? name : `mcp__${rest.server_name}__${name}`
    return [{ kind: "call", id, tool, arguments: Either.right(input) }]
  }
  if (type === "tool_result" || type === "mcp_tool_result") {
    return [
      { kind: "result", id: rest.tool_use_id ?? "", output: outputOf(rest.content), failed: rest.is_error === true },
    ]
  }
  return /_tool_result$|^(?:document|search_result)$/.test(type) ? [UNSEEN_RESULT] : []
}
