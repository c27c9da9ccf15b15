import type { Sensitivity } from "../kernel/Contract.ts"
import type { Event } from "../ledger/Event.ts"
import { Belief } from "../memory/Belief.ts"
import { Decision } from "../memory/Decision.ts"
import type { Evidence } from "../memory/Evidence.ts"
import { type Statuses, Transition } from "../memory/Lifecycle.ts"
import { Alert } from "../sentinels/Alert.ts"
import { lost, reader, redactor } from "./Redaction.ts"
import type { Shown } from "./Shown.ts"

export interface Standing
  extends Statuses,
    Pick<Belief, "kind" | "tool" | "confidence" | "calibration_class" | "authority" | "sensitivity" | "verified_by"> {}

export interface BeliefSummary {
  readonly id: string
  readonly session: string
  readonly at: string
  readonly statement: Shown<string>
  readonly source: Shown<string>
  /** Absent where the belief was erased. */
  readonly standing?: Standing | undefined
  readonly evidence: ReadonlyArray<
    Pick<Evidence, "quality" | "relation" | "observation" | "peer"> & { readonly source?: Shown<string> | undefined }
  >
}

export interface DecisionSummary {
  readonly id: string
  readonly session: string
  readonly at: string
  readonly made_by: string
  /** The action that the kernel made it for. Absent when the agent declared it. */
  readonly synthesized_for?: string | undefined
  readonly question: Shown<string>
  readonly choice: Shown<string>
  readonly rationale?: Shown<string> | undefined
  readonly beliefs: ReadonlyArray<string>
}

export interface AlertSummary extends Pick<Alert, "sentinel" | "rule" | "subject" | "action" | "message"> {
  readonly at: string
}

export interface Move extends Pick<Transition, "belief" | "axis" | "from" | "to" | "by"> {
  readonly at: string
  readonly actor: string
}

export const readBelief = reader(Belief)
export const readDecision = reader(Decision)
const readAlert = reader(Alert)
const readTransition = reader(Transition)

/** The words are those of `belief.adopted`, which the chain covers. `now` is how memory has the belief today. */
export const beliefOf = (adopted: Event, ceiling: Sensitivity, now?: Belief): BeliefSummary => {
  const base = { id: adopted.subject ?? "", session: adopted.session, at: adopted.at }
  const belief = readBelief(adopted)
  if (belief === undefined) return { ...base, statement: lost(adopted), source: lost(adopted), evidence: [] }
  const { kind, tool, authority, sensitivity, calibration_class } = belief
  const { truth_status, retrieval_status, security_status, freshness_status, confidence, verified_by } = now ?? belief
  const show = redactor(ceiling, sensitivity, adopted)
  return {
    ...base,
    statement: show(belief.statement),
    source: show(belief.source),
    standing: {
      kind,
      tool,
      authority,
      sensitivity,
      // The rest of a class is taken from the claim.
      calibration_class: show(calibration_class) === calibration_class ? calibration_class : tool,
      truth_status,
      retrieval_status,
      security_status,
      freshness_status,
      confidence,
      verified_by,
    },
    // A peer's source has that peer's sensitivity, so only its id is given.
    evidence: belief.evidence.map(({ quality, relation, observation, peer, source }) => ({
      quality,
      relation,
      observation,
      peer,
      source: peer === undefined ? show(source) : undefined,
    })),
  }
}

export const decisionOf = (made: Event, ceiling: Sensitivity, sensitivity: Sensitivity): DecisionSummary => {
  const base = { id: made.subject ?? "", session: made.session, at: made.at, made_by: made.actor }
  const decision = readDecision(made)
  if (decision === undefined) return { ...base, question: lost(made), choice: lost(made), beliefs: [] }
  const show = redactor(ceiling, sensitivity, made)
  return {
    ...base,
    synthesized_for: decision.synthesized_for,
    question: show(decision.question),
    choice: show(decision.choice),
    rationale: decision.rationale && show(decision.rationale),
    beliefs: decision.belief_dependencies,
  }
}

export const alertsIn = (events: ReadonlyArray<Event>): Array<AlertSummary> =>
  events.flatMap((event) => {
    const alert = event.type === "sentinel.alerted" ? readAlert(event) : undefined
    if (alert === undefined) return []
    const { sentinel, rule, subject, action, message } = alert
    return [{ sentinel, rule, subject, action, message, at: event.at }]
  })

export const movesIn = (events: ReadonlyArray<Event>): Array<Move> =>
  events.flatMap((event) => {
    const move = event.type === "belief.transitioned" ? readTransition(event) : undefined
    if (move === undefined) return []
    const { belief, axis, from, to, by } = move
    return [{ belief, axis, from, to, by, at: event.at, actor: event.actor }]
  })
