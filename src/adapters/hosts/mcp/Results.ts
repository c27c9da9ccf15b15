import * as Predicate from "effect/Predicate"
import { objectAt, without } from "../../../domain/mcp/Revisions.ts"
import { InvalidInput, messageOf } from "../../../domain/shared/Errors.ts"
import * as Json from "../../../domain/shared/Json.ts"
import * as JsonRpc from "./JsonRpc.ts"

const MARKER = "_lodestar"

const KINDS: Readonly<Record<string, string>> = {
  PolicyDenied: "policy_denied",
  ApprovalRequired: "approval_required",
  ApprovalDenied: "approval_denied",
  ApprovalTimeout: "approval_timeout",
  PreconditionFailed: "precondition_failed",
  InvalidInput: "invalid_arguments",
  NotAdvertised: "tool_not_advertised",
  Withheld: "tool_withheld",
  OutcomeUnknown: "outcome_unknown",
  StoreError: "store_unavailable",
}

const field = (error: unknown, name: string): Json.JsonObject =>
  Predicate.hasProperty(error, name) && typeof error[name] === "string" ? { [name]: error[name] } : {}

/** Outside the range that JSON-RPC and MCP reserve. */
const REFUSED = -31000

/** Marked so that a program can tell it from the server's own errors. A tool's is a result, which the agent can read. */
export const refusal = (request: JsonRpc.Request, error: unknown): JsonRpc.Received => {
  const text = `Lodestar: ${messageOf(error)}`
  const kind = KINDS[String(field(error, "_tag")._tag)] ?? "execution_failed"
  const mark = { [MARKER]: { kind, ...field(error, "action"), ...field(error, "request") } }
  return request.method === "tools/call" && request.params?.task === undefined
    ? JsonRpc.answer(request, { isError: true, content: [{ type: "text", text }], _meta: mark })
    : JsonRpc.failure(request.id, REFUSED, text, mark)
}

/** The answer to a message that could not be read. */
export const unreadable = ({ id, method, code, problem }: JsonRpc.Unreadable): JsonRpc.Received => {
  const text = `the message ${problem}`
  if (id === null || method !== "tools/call") return JsonRpc.failure(id, code, `Lodestar: ${text}`)
  const refused = refusal({ jsonrpc: "2.0", id, method }, new InvalidInput({ tool: "the call", problem: text }))
  // Its revision is unknown, and the older ones pass over this field.
  return JsonRpc.received(JsonRpc.success(id, { resultType: "complete", ...refused.message.result }))
}

export const ownResult = (output: Json.Json): Json.JsonObject => ({
  content: [{ type: "text", text: JSON.stringify(output) }],
  ...(Json.isObject(output) && { structuredContent: output }),
})

/** Only Lodestar may mark a response as its own. */
export const unmarked = (response: JsonRpc.Received): JsonRpc.Received => {
  const { message } = response
  const [meta, data] = [objectAt(message.result, "_meta"), objectAt(message.error, "data")]
  if (!(MARKER in meta || MARKER in data)) return response
  return JsonRpc.received({
    ...message,
    result: message.result && { ...message.result, _meta: without(meta, MARKER) },
    error: message.error && { ...message.error, data: without(data, MARKER) },
  })
}
