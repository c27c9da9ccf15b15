import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import { type InvalidOutput, messageOf } from "../shared/Errors.ts"
import * as Json from "../shared/Json.ts"
import type { Outcome } from "./Action.ts"
import type { Definition } from "./Tool.ts"

/** How a run ended. */
export interface RunResult {
  readonly result: Outcome["result"]
  /** What the agent gets to read: the output, or the error. An interrupted run leaves nothing. */
  readonly read?: { readonly output: Json.Json; readonly decoded: unknown }
  readonly invalid?: InvalidOutput
}

const failed = (error: unknown): RunResult => {
  const fields = Either.getOrNull(Json.approximate(error))
  const output = Json.isObject(fields) ? { ...fields, message: messageOf(error) } : messageOf(error)
  return {
    result: Predicate.isTagged(error, "OutcomeUnknown") ? "unknown" : "failure",
    read: { output, decoded: error },
  }
}

export const runResultOf = <In, Out>(
  tool: Definition<string, In, Out>,
  exit: Exit.Exit<Out, unknown>,
): Effect.Effect<RunResult> => {
  if (Exit.isFailure(exit)) {
    return Effect.succeed(
      Cause.isInterruptedOnly(exit.cause) ? { result: "unknown" } : failed(Cause.squash(exit.cause)),
    )
  }
  return Effect.match(tool.encodeOutput(exit.value), {
    onSuccess: (output): RunResult => ({ result: "success", read: { output, decoded: exit.value } }),
    onFailure: (invalid): RunResult => ({ ...failed(invalid), invalid }),
  })
}
