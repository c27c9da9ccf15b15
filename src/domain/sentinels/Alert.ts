import * as Arr from "effect/Array"
import * as Schema from "effect/Schema"
import type { Proposal } from "../kernel/Action.ts"
import type { Contract } from "../kernel/Contract.ts"
import type { Reason } from "../policy/Ruling.ts"

/** The payload of `sentinel.alerted`. An alert holds a call, and never denies one. */
export const Alert = Schema.Struct({
  sentinel: Schema.Literal("low-confidence-action", "suspicious-memory-origin", "anomalous-tool-sequence"),
  rule: Schema.String,
  subject: Schema.Struct({ kind: Schema.Literal("action", "belief"), id: Schema.String }),
  /** The call that raised it. */
  action: Schema.String,
  decision: Schema.optional(Schema.String),
  /** Reaches the agent, so it holds only ids, fixed words and names from the policy. */
  message: Schema.String,
  /** The document or call behind it, for people only. */
  quote: Schema.optional(Schema.String),
})
export type Alert = typeof Alert.Type

export const onAction = ({ id }: Proposal, alert: Omit<Alert, "subject" | "action">): Alert => ({
  ...alert,
  subject: { kind: "action", id },
  action: id,
})

export const isLocalRead = ({ level, blast_radius }: Contract): boolean => level === "L0" && blast_radius !== "external"

export const unknownDecision = (proposal: Proposal): Alert =>
  onAction(proposal, {
    sentinel: "low-confidence-action",
    rule: "unknown-decision",
    message: "it names a decision that was not made in this project",
  })

/** How many beliefs a hold names for one rule. The ledger has them all. */
export const NAMED = 3

export const reasonsOf = (alerts: ReadonlyArray<Alert>): Array<Reason> => {
  const distinct = new Map(alerts.map((alert) => [`${alert.sentinel}: ${alert.message}`, alert]))
  return Object.values(Arr.groupBy(distinct, ([, { sentinel, rule }]) => `${sentinel} ${rule}`))
    .flatMap((ofRule) => ofRule.slice(0, NAMED))
    .map(([message, { quote }]) => ({ source: "sentinel", verdict: "hold", message, quote }))
}
