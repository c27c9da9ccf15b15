import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Proposal } from "../../domain/kernel/Action.ts"
import type { SessionInfo } from "../../domain/kernel/Session.ts"
import type { Reason } from "../../domain/policy/Ruling.ts"
import { type Alert, isLocalRead, reasonsOf, unknownDecision } from "../../domain/sentinels/Alert.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { digest } from "../../domain/shared/Hash.ts"
import { Ledger } from "../ledger/Ledger.ts"
import { Store } from "../ledger/Store.ts"
import { Decisions } from "../memory/Decisions.ts"
import { Calibrator } from "./Calibrator.ts"
import { AnomalousToolSequence, LowConfidenceAction, SuspiciousMemoryOrigin } from "./Sentinels.ts"

/** What sentinels and calibration have against a call. */
export class Arbiter extends Context.Tag("effect-lodestar/Arbiter")<
  Arbiter,
  {
    /** Runs in the transaction that records the proposal, just before the gate. */
    readonly review: (session: SessionInfo, proposal: Proposal) => Effect.Effect<ReadonlyArray<Reason>, StoreError>
  }
>() {}

const make = Effect.gen(function* () {
  const sentinels = yield* Effect.all([LowConfidenceAction, SuspiciousMemoryOrigin, AnomalousToolSequence])
  const calibrator = yield* Calibrator
  const decisions = yield* Decisions
  const ledger = yield* Ledger
  const { sql, write } = yield* Store

  /** An alert about a belief is recorded once for each decision, though it holds every call that carries it. */
  const record = Effect.fnUntraced(function* (session: SessionInfo, alert: Alert) {
    if (alert.subject.kind === "belief") {
      const key = digest([session.id, alert.rule, alert.decision, alert.subject.id])
      const added = yield* sql`INSERT INTO sentinel_alerts (digest) VALUES (${key}) ON CONFLICT DO NOTHING RETURNING 1`
      if (added.length === 0) return
    }
    const entry = { type: "sentinel.alerted", subject: alert.subject.id, payload: alert }
    yield* ledger.append({ ...session, actor: "lodestar-sentinel" }, entry)
  })

  const review = Effect.fnUntraced(function* (session: SessionInfo, proposal: Proposal) {
    const isExempt = isLocalRead(proposal.contract)
    const loaded = yield* Effect.forEach(isExempt ? [] : proposal.decisions, decisions.load)
    const backing = loaded.flatMap((found) => (found?.decision.project === session.project ? [found] : []))
    // Sentinels see local reads too, so that none of them ever has much to catch up on.
    const raised = yield* Effect.forEach(sentinels, (sentinel) => sentinel.inspect(session, proposal, backing))
    if (isExempt) return []
    const alerts = [...(backing.length < loaded.length ? [unknownDecision(proposal)] : []), ...Arr.flatten(raised)]
    for (const alert of alerts) yield* record(session, alert)
    const beliefs = backing.flatMap((backed) => backed.beliefs)
    return [...reasonsOf(alerts), ...(yield* calibrator.objections(session.project, beliefs))]
  })

  return Arbiter.of({ review: (session, proposal) => write(review(session, proposal)) })
})

export const layer = Layer.effect(Arbiter, make)
