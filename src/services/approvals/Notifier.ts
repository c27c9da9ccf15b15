import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ApprovalRequest } from "../../domain/approvals/ApprovalRequest.ts"

/** Tells people that a call waits for them. It has no say in what becomes of the call. */
export class Notifier extends Context.Tag("effect-lodestar/Notifier")<
  Notifier,
  {
    /** Called once for each new request, after it is stored. It does not wait for the notice to arrive. */
    readonly held: (request: ApprovalRequest) => Effect.Effect<void>
  }
>() {}

export const layerNone: Layer.Layer<Notifier> = Layer.succeed(Notifier, { held: () => Effect.void })
