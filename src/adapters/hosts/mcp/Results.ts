import * as Predicate from "effect/Predicate"
import { messageOf } from "../../../domain/Errors.ts"
import * as Json from "../../../domain/Json.ts"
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
  OutcomeUnknown: "outcome_unknown",
  StoreError: "store_unavailable",
}

const field = (error: unknown, name: string): Json.JsonObject =>
  Predicate.hasProperty(error, name) && typeof error[name] === "string" ? { [name]: error[name] } : {}

/** A tool result that the agent can read, marked so that a program can tell it from the server's own errors. */
export const refusal = (error: unknown): Json.JsonObject => ({
  isError: true,
  content: [{ type: "text", text: `Lodestar: ${messageOf(error)}` }],
  _meta: {
    [MARKER]: {
      kind: KINDS[String(field(error, "_tag")._tag)] ?? "execution_failed",
      ...field(error, "action"),
      ...field(error, "request"),
    },
  },
})

export const ownResult = (output: Json.Json): Json.JsonObject => ({
  content: [{ type: "text", text: JSON.stringify(output) }],
  ...(Json.isObject(output) && { structuredContent: output }),
})

/** Only Lodestar may mark a result as its own. */
export const unmarked = (response: JsonRpc.Received): JsonRpc.Received => {
  const { result } = response.message
  const { [MARKER]: forged, ...meta } = JsonRpc.objectAt(result, "_meta")
  return forged === undefined ? response : JsonRpc.received({ ...response.message, result: { ...result, _meta: meta } })
}
