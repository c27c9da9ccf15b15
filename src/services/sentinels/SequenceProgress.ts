import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { ApprovalRequest } from "../../domain/approvals/ApprovalRequest.ts"
import { Action, Observation, Outcome } from "../../domain/kernel/Action.ts"
import { callName } from "../../domain/kernel/CallName.ts"
import { complete } from "../../domain/kernel/Contract.ts"
import { type Event, isWhole } from "../../domain/ledger/Event.ts"
import { Alert } from "../../domain/sentinels/Alert.ts"
import * as SecretsRead from "../../domain/sentinels/SecretsRead.ts"
import * as Sequence from "../../domain/sentinels/Sequence.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { digest } from "../../domain/shared/Hash.ts"
import { Ledger } from "../ledger/Ledger.ts"
import { rows } from "../ledger/Rows.ts"
import { Store } from "../ledger/Store.ts"

const savedRows = rows(Schema.Struct({ seq: Schema.Int, progress: Schema.parseJson(Sequence.Progress) }))
const prunedRows = rows(Schema.Struct({ pruned_to: Schema.Int }))
const decodeCall = Schema.decodeUnknown(Action.pick("tool", "contract", "secret_source"))
const decodeArguments = Schema.decodeUnknown(Action.pick("arguments"))
const decodeObservation = Schema.decodeUnknown(
  Observation.pick("action", "tool", "source", "failed", "sensitivity", "fingerprints"),
)
const decodeOutcome = Schema.decodeUnknown(Outcome)
const decodeIntent = Schema.decodeUnknown(
  Schema.Struct({
    request: Schema.optional(Schema.String),
    asked: Schema.optional(Schema.Boolean),
    fingerprints: SecretsRead.Fingerprints,
  }),
)
const decodeRequest = Schema.decodeUnknown(ApprovalRequest.pick("action", "tool"))
const decodeAlert = Schema.decodeUnknown(Alert)

const ERASED_CALL: Sequence.Call & Pick<Action, "secret_source"> = {
  tool: "",
  contract: complete("L0", { sensitivity: "secret" }),
}
/** Replay records this after a hold, in place of the yes that it assumes. */
export const ASSUMED_YES = "replay.assumed_yes"

const TELLING = [
  ASSUMED_YES,
  "action.proposed",
  "action.asked",
  "action.approved",
  "action.outcome_unknown",
  "observation.recorded",
]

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

  /** A secret read counts from its intent on, since its result may never be recorded. */
  const afterIntent = Effect.fnUntraced(function* (
    progress: Sequence.Progress,
    tool: string,
    read: Omit<SecretsRead.OpenRead, "source">,
  ) {
    const [proposal] = yield* eventsAbout(read.action, "action.proposed")
    const source = callName(tool, (yield* decodeArguments(proposal?.payload)).arguments)
    return { ...progress, secrets: SecretsRead.afterIntent(progress.secrets, { ...read, source }) }
  })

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
      const { action, tool, source, failed, sensitivity, fingerprints } = yield* decodeObservation(payload)
      const { contract } = yield* callOf(action)
      const call = {
        tool,
        contract: { ...contract, sensitivity },
        seq,
        source,
        succeeded: !failed,
        action,
        fingerprints,
      }
      return Sequence.afterCall(rules, progress, call)
    }
    // An interrupted call leaves no observation, but may have had its effect.
    if (type === "action.outcome_unknown" && (yield* decodeOutcome(payload)).observation === undefined) {
      const call = yield* callOf(subject)
      return Sequence.afterCall(rules, progress, { ...call, seq, source: call.tool, succeeded: false, action: subject })
    }
    if (type === ASSUMED_YES) return yield* afterConsent(progress, subject, (yield* callOf(subject)).tool)
    if (type !== "action.approved" && type !== "action.asked") return progress
    const { request, asked, fingerprints } = yield* decodeIntent(payload)
    const call = yield* callOf(subject)
    if (asked === true) return yield* afterConsent(progress, subject, call.tool)
    const read = { action: subject, seq, fingerprints, asked: type === "action.asked" }
    const started = call.secret_source === undefined ? progress : yield* afterIntent(progress, call.tool, read)
    const [opening] = request === undefined ? [] : yield* eventsAbout(request, "approval.requested")
    if (opening === undefined) return started
    // The approver saw the alerts of the call that opened the request, and not those of a retry that joined it.
    const { action, tool } = yield* decodeRequest(opening.payload)
    return yield* afterConsent(started, action, tool)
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
