/** The items of OpenAI's Responses API, other than messages. Codex's session files hold them too. */

import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { Json } from "../../../domain/shared/Json.ts"
import { argumentsOf, decodeAs, nullable, outputOf, type Step, UNSEEN_RESULT } from "./Step.ts"

const Item = Schema.Struct({
  type: Schema.String,
  id: nullable(Schema.String),
  call_id: nullable(Schema.String),
  name: nullable(Schema.String),
  namespace: nullable(Schema.String),
  server_label: nullable(Schema.String),
  arguments: nullable(Json),
  input: nullable(Json),
  action: nullable(Json),
  operation: nullable(Json),
  output: nullable(Json),
  error: nullable(Json),
})

const decodeItem = decodeAs(Item, "an item of the Responses API")

/** These run at the provider, where no policy is asked. */
const HOSTED = /^(?:web_search|file_search|code_interpreter|image_generation)_call$/

export const isItem = (value: unknown): boolean =>
  Predicate.hasProperty(value, "type") && !Predicate.hasProperty(value, "role") && value.type !== "message"

/** Codex puts a server's tools in a namespace, such as `mcp__github`. */
const toolOf = ({ type, name, namespace = "", server_label }: typeof Item.Type): string | undefined => {
  if (name === undefined)
    return /^(?:function|custom_tool|mcp)_call$/.test(type) ? undefined : type.replace(/_call$/, "")
  if (server_label !== undefined) return `mcp__${server_label}__${name}`
  return namespace.startsWith("mcp__") ? `${namespace.replace(/_+$/, "")}__${name.replace(/^_+/, "")}` : name
}

export const stepsOf = (value: unknown): Either.Either<Array<Step>, string> =>
  Either.flatMap(decodeItem(value), (item): Either.Either<Array<Step>, string> => {
    const { type, input, output, error } = item
    const id = item.call_id ?? item.id ?? ""
    const result: Step = { kind: "result", id, output: outputOf(error ?? output), failed: error !== undefined }
    if (HOSTED.test(type)) return Either.right([UNSEEN_RESULT])
    if (type.endsWith("_output")) return Either.right([result])
    if (!type.endsWith("_call")) return Either.right([])
    const tool = toolOf(item)
    if (tool === undefined) return Either.left(`a ${type} with no name`)
    const given = input === undefined ? (item.arguments ?? item.action ?? item.operation) : { input }
    const call: Step = { kind: "call", id, tool, arguments: argumentsOf(given) }
    return Either.right(type === "mcp_call" ? [call, result] : [call])
  })
