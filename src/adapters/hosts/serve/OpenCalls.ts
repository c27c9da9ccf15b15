/**
 * The calls that a client has begun and not concluded. Each is one `Kernel.call` whose tool is the client: it answers
 * `admit`, and waits for `conclude`. The kernel thus still has the unmasked arguments when the result comes, and can mask
 * a password that the result repeats. Closing the scope records each open call as cancelled or of unknown outcome.
 */

import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import type { Definition } from "../../../domain/kernel/Tool.ts"
import { OutcomeUnknown, Refusal } from "../../../domain/shared/Errors.ts"
import type * as Json from "../../../domain/shared/Json.ts"
import { type AdmitOptions, Kernel } from "../../../services/kernel/Kernel.ts"
import type { Session } from "../../../services/kernel/Session.ts"
import * as PlainTool from "../PlainTool.ts"
import { type Conclude, ERRORS, MAX_OPEN_CALLS, RpcError } from "./Protocol.ts"

export interface OpenCalls {
  /** Succeeds with the result of `admit`, whether the call may run or not. */
  readonly admit: (
    definition: Definition,
    input: Json.JsonObject,
    options: AdmitOptions<unknown>,
  ) => Effect.Effect<Json.JsonObject, unknown, Session>
  /** Succeeds once the outcome is recorded. */
  readonly conclude: (params: Conclude) => Effect.Effect<void, unknown>
}

type Concluder = (params: Conclude) => Effect.Effect<void, unknown>

const exitOf = (tool: string, { outcome, output = null }: Conclude): Exit.Exit<Json.Json, unknown> => {
  if (outcome === "success") return Exit.succeed(output)
  const text = typeof output === "string" ? output : JSON.stringify(output)
  const problem = output === null ? "the client gave no reason" : text
  return Exit.fail(outcome === "failure" ? problem : new OutcomeUnknown({ tool, problem }))
}

export const make: Effect.Effect<OpenCalls, never, Kernel | Scope.Scope> = Effect.gen(function* () {
  const kernel = yield* Kernel
  const fibers = yield* FiberSet.make()
  const admitted = new Map<string, Concluder>()

  const admit: OpenCalls["admit"] = Effect.fnUntraced(function* (definition, input, options) {
    if ((yield* FiberSet.size(fibers)) >= MAX_OPEN_CALLS) {
      const problem = `${MAX_OPEN_CALLS} calls are open already; conclude each call that is admitted`
      return yield* new RpcError({ code: ERRORS.tooManyCalls, problem })
    }
    const verdict = yield* Deferred.make<Json.JsonObject, unknown>()
    const reported = yield* Deferred.make<Json.Json, unknown>()
    const ended = yield* Deferred.make<unknown, unknown>()

    const concluder: Concluder = Effect.fnUntraced(function* (params) {
      const exit = exitOf(definition.name, params)
      yield* Deferred.done(reported, exit)
      // The kernel gives the tool's own failure back once it is recorded. Any other means that it is not.
      const isOwn = (error: unknown): boolean =>
        Exit.isFailure(exit) && Cause.originalError(error) === Cause.squash(exit.cause)
      yield* Effect.catchIf(Deferred.await(ended), isOwn, () => Effect.void)
    })
    const client = PlainTool.withHandler(definition, (_, { action }) => {
      admitted.set(action, concluder)
      return Effect.zipRight(Deferred.succeed(verdict, { admitted: true, action }), Deferred.await(reported))
    })
    yield* FiberSet.run(fibers, Effect.intoDeferred(kernel.call(client, input, options), ended))

    return yield* Effect.raceFirst(Deferred.await(verdict), Effect.zipRight(Deferred.await(ended), Effect.never)).pipe(
      Effect.catchIf(Schema.is(Refusal), (refusal) =>
        Effect.succeed({ admitted: false, ...PlainTool.fieldsOf(refusal) }),
      ),
    )
  })

  const conclude: OpenCalls["conclude"] = (params) =>
    Effect.suspend(() => {
      const concluder = admitted.get(params.action)
      admitted.delete(params.action)
      const problem = `Action ${params.action} is not open: this process did not admit it, or it is concluded already`
      return concluder?.(params) ?? new RpcError({ code: ERRORS.notOpen, problem })
    })

  return { admit, conclude }
})
