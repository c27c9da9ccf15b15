import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Proposal } from "../domain/Action.ts"
import type { StoreError } from "../domain/Errors.ts"
import type { Reason } from "../domain/Ruling.ts"
import type { SessionInfo } from "../domain/Session.ts"

/** What sentinels and calibration have against a call. */
export class Arbiter extends Context.Tag("effect-lodestar/Arbiter")<
  Arbiter,
  {
    /** Runs in the transaction that records the proposal, just before the gate. */
    readonly review: (session: SessionInfo, proposal: Proposal) => Effect.Effect<ReadonlyArray<Reason>, StoreError>
  }
>() {}

/** Raises nothing. */
export const layerUnarmed: Layer.Layer<Arbiter> = Layer.succeed(Arbiter, { review: () => Effect.succeed([]) })
