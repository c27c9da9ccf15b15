import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Action, Observation } from "../domain/Action.ts"
import type { StoreError } from "../domain/Errors.ts"
import type { Extractor } from "../domain/Extractor.ts"
import type { SessionInfo } from "../domain/Session.ts"
import type { Target } from "../domain/Trace.ts"

/** The epistemic chain: from what a call returned to claims, evidence and beliefs, and from beliefs to decisions. */
export class Cognition extends Context.Tag("effect-lodestar/Cognition")<
  Cognition,
  {
    /** Runs in the transaction that records the outcome. */
    readonly ingest: (
      session: SessionInfo,
      action: Action,
      observation: Observation,
      extract: Extractor | undefined,
    ) => Effect.Effect<void, StoreError>
    /** Makes a decision from the beliefs that these unvouched targets trace to. Gives its id, if there are any. */
    readonly synthesize: (
      session: SessionInfo,
      call: { readonly id: string; readonly tool: string },
      targets: ReadonlyArray<Target>,
    ) => Effect.Effect<string | undefined, StoreError>
  }
>() {}

export const layer: Layer.Layer<Cognition> = Layer.succeed(Cognition, {
  ingest: () => Effect.void,
  synthesize: () => Effect.succeed(undefined),
})
