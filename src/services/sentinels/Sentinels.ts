/**
 * Sentinels watch for calls that each rule would allow but that look wrong in context, such as a call that rests on a
 * weak belief, or a secret read followed by a call to the outside. They can hold a call, and never allow one.
 */

import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Proposal } from "../../domain/kernel/Action.ts"
import type { SessionInfo } from "../../domain/kernel/Session.ts"
import { type Check, isOn } from "../../domain/policy/settings/Sentinels.ts"
import { type Alert, isLocalRead } from "../../domain/sentinels/Alert.ts"
import { type Backing, lowConfidence, suspiciousOrigin } from "../../domain/sentinels/Backing.ts"
import * as Sequence from "../../domain/sentinels/Sequence.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { ActivePolicy } from "../policy/ActivePolicy.ts"
import * as SequenceProgress from "./SequenceProgress.ts"

/** Looks at each proposed call. It only raises alerts: the arbiter records them, and the gate acts on them. */
export interface Sentinel {
  readonly inspect: (
    session: SessionInfo,
    proposal: Proposal,
    backing: Backing,
  ) => Effect.Effect<ReadonlyArray<Alert>, StoreError>
}

/** A high-trust call on a weak belief. */
export class LowConfidenceAction extends Context.Tag("effect-lodestar/LowConfidenceAction")<
  LowConfidenceAction,
  Sentinel
>() {}

/** A decision that rests on a document, or on a belief that has been quarantined since. */
export class SuspiciousMemoryOrigin extends Context.Tag("effect-lodestar/SuspiciousMemoryOrigin")<
  SuspiciousMemoryOrigin,
  Sentinel
>() {}

/** A call that completes a watched sequence, or leaves the declared task shape. */
export class AnomalousToolSequence extends Context.Tag("effect-lodestar/AnomalousToolSequence")<
  AnomalousToolSequence,
  Sentinel
>() {}

const overBeliefs = (check: Check, rule: typeof lowConfidence): Effect.Effect<Sentinel, never, ActivePolicy> =>
  Effect.map(ActivePolicy, ({ document: { sentinels = {} } }) => ({
    inspect: (_, proposal, backing) =>
      Effect.sync(() => (isOn(sentinels, check) ? rule(sentinels, proposal, backing) : [])),
  }))

export const layerLowConfidence = Layer.effect(LowConfidenceAction, overBeliefs("low-confidence-action", lowConfidence))

export const layerOrigin = Layer.effect(
  SuspiciousMemoryOrigin,
  overBeliefs("suspicious-memory-origin", suspiciousOrigin),
)

export const layerSequence = Layer.effect(
  AnomalousToolSequence,
  Effect.gen(function* () {
    const rules = Sequence.rulesOf((yield* ActivePolicy).document.sentinels ?? {})
    const progressOf = yield* SequenceProgress.make(rules)
    return {
      inspect: (session, proposal) =>
        // A local read is never held, so only one in sixteen stops to catch up with the session.
        isLocalRead(proposal.contract) && !proposal.id.startsWith("0")
          ? Effect.succeed([])
          : Effect.map(progressOf(session.id), (progress) => Sequence.alerts(rules, progress, proposal)),
    }
  }),
)
