import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Action } from "../domain/Action.ts"
import type { Ending } from "../domain/Ending.ts"
import type { SessionInfo } from "../domain/Session.ts"

/** What the kernel tells the tracer and the meters. Nothing here can fail a call. */
export class Telemetry extends Context.Tag("effect-lodestar/Telemetry")<
  Telemetry,
  {
    /** Wraps a whole `Kernel.call` or `Kernel.admit`. The others run inside it. */
    readonly around: (
      tool: { readonly name: string; readonly description: string },
      call: string | undefined,
    ) => <A, E, R>(effect: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
    readonly ruled: (session: SessionInfo, action: Action) => Effect.Effect<void>
    readonly waiting: <A, E, R>(action: Action, approval: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
    /** `ending` is not masked. */
    readonly ended: (action: Action, ending: Ending) => Effect.Effect<void>
  }
>() {}

export const layer: Layer.Layer<Telemetry> = Layer.succeed(Telemetry, {
  around: (tool) => (effect) => Effect.withSpan(effect, `execute_tool ${tool.name}`, { captureStackTrace: false }),
  ruled: (_, action) => Effect.annotateCurrentSpan("lodestar.verdict", action.ruling.verdict),
  waiting: (_, approval) => Effect.withSpan(approval, "await_approval", { captureStackTrace: false }),
  ended: (_, ending) => Effect.annotateCurrentSpan("lodestar.outcome", ending.result),
})
