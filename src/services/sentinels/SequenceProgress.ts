import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { ApprovalRequest } from "../../domain/approvals/ApprovalRequest.ts"
import { Observation, Outcome, Proposal } from "../../domain/kernel/Action.ts"
import { complete } from "../../domain/kernel/Contract.ts"
import { type Event, isWhole } from "../../domain/ledger/Event.ts"
import { Alert } from "../../domain/sentinels/Alert.ts"
import * as Sequence from "../../domain/sentinels/Sequence.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { digest } from "../../domain/shared/Hash.ts"
import { Ledger } from "../ledger/Ledger.ts"
import { rows } from "../ledger/Rows.ts"
import { Store } from "../ledger/Store.ts"

const savedRows = rows(Schema.Struct({ seq: Schema.Int, progress: Schema.parseJson(Sequence.Progress) }))
const prunedRows = rows(Schema.Struct({ pruned_to: Schema.Int }))
const decodeCall = Schema.decodeUnknown(Proposal.pick("tool", "contract"))
const decodeObservation = Schema.decodeUnknown(Observation.pick("action", "tool", "source", "failed", "sensitivity"))
const decodeOutcome = Schema.decodeUnknown(Outcome)
const decodeIntent = Schema.decodeUnknown(
  Schema.Struct({ request: Schema.optional(Schema.String), asked: Schema.optional(Schema.Boolean) }),
)
const decodeRequest = Schema.decodeUnknown(ApprovalRequest.pick("action", "tool"))
const decodeAlert = Schema.decodeUnknown(Alert)

const ERASED_CALL: Sequence.Call = { tool: "", contract: complete("L0", { sensitivity: "secret" }) }
const TELLING = ["action.proposed", "action.approved", "action.outcome_unknown", "observation.recorded"]

/** Gives the function that brings a session's progress up to date, by reading only the events since it last did. */
export const make = Effect.fnUntraced(function* (rules: Sequence.Rules) {
  const ledger = yield* Ledger
  const { sql, write } = yield* Store
  // Other rules start from the session's beginning, in a row of their own.
  const key = digest(rules)

  const eventsAbout = (subject: string, type: string) => Effect.map(ledger.about(subject, [type]), Arr.filter(isWhole))

  const afterConsent = (before: Sequence.Progress, action: string, tool: string) =>
    Effect.flatMap(eventsAbout(action, "sentinel.alerted"), (alerts) =>
      Effect.reduce(alerts, before, (progress, event) =>
        Effect.map(decodeAlert(event.payload), ({ rule }) =>
          Sequence.afterGrant(rules, progress, { rule, seq: event.seq, tool }),
        ),
      ),
    )

  /** Nothing says any more what was returned, so it may have been a secret. */
  const afterLoss = (progress: Sequence.Progress, seq: number): Sequence.Progress =>
    Sequence.afterCall(rules, progress, { ...ERASED_CALL, seq, source: "an erased call", succeeded: false })

  const after = Effect.fnUntraced(function* (progress: Sequence.Progress, event: Event, proposed: Event | undefined) {
    const { type, payload, seq } = event
    const subject = event.subject ?? ""
    const callOf = Effect.fnUntraced(function* (action: string) {
      const [proposal] = action === proposed?.subject ? [proposed] : yield* eventsAbout(action, "action.proposed")
      return proposal === undefined ? ERASED_CALL : yield* decodeCall(proposal.payload)
    })

    if (!isWhole(event)) return type === "observation.recorded" ? afterLoss(progress, seq) : progress
    if (type === "observation.recorded") {
      const { action, tool, source, failed, sensitivity } = yield* decodeObservation(payload)
      const { contract } = yield* callOf(action)
      const call = { tool, contract: { ...contract, sensitivity }, seq, source, succeeded: !failed }
      return Sequence.afterCall(rules, progress, call)
    }
    // An interrupted call leaves no observation, but may have had its effect.
    if (type === "action.outcome_unknown" && (yield* decodeOutcome(payload)).observation === undefined) {
      const call = yield* callOf(subject)
      return Sequence.afterCall(rules, progress, { ...call, seq, source: call.tool, succeeded: false })
    }
    if (type !== "action.approved") return progress
    const { request, asked } = yield* decodeIntent(payload)
    if (asked === true) return yield* afterConsent(progress, subject, (yield* callOf(subject)).tool)
    const [opening] = request === undefined ? [] : yield* eventsAbout(request, "approval.requested")
    if (opening === undefined) return progress
    // The approver saw the alerts of the call that opened the request, and not those of a retry that joined it.
    const { action, tool } = yield* decodeRequest(opening.payload)
    return yield* afterConsent(progress, action, tool)
  })

  const catchUp = Effect.fnUntraced(function* (session: string) {
    const [saved] = yield* savedRows(
      sql`SELECT seq, progress FROM sequence_progress WHERE session = ${session} AND rules = ${key}`,
    )
    let { seq, progress } = saved ?? { seq: -1, progress: Sequence.START }
    for (const { pruned_to } of yield* prunedRows(
      sql`SELECT pruned_to FROM sessions WHERE session = ${session} AND pruned_to > ${seq}`,
    )) {
      progress = afterLoss(progress, pruned_to)
      seq = pruned_to
    }
    let proposed: Event | undefined
    for (let isBehind = true; isBehind; ) {
      const page = yield* ledger.next(session, seq, TELLING)
      for (const event of page.events) {
        progress = yield* after(progress, event, proposed)
        seq = event.seq
        if (event.type === "action.proposed" && isWhole(event)) proposed = event
      }
      isBehind = !page.isLast
    }
    yield* sql`
      INSERT INTO sequence_progress (session, rules, seq, progress)
      VALUES (${session}, ${key}, ${seq}, ${JSON.stringify(progress)})
      ON CONFLICT (session, rules) DO UPDATE SET seq = excluded.seq, progress = excluded.progress`
    return progress
  })

  return (session: string): Effect.Effect<Sequence.Progress, StoreError> => write(catchUp(session))
})
