import * as Schema from "effect/Schema"
import { Authority } from "../approvals/Authority.ts"
import { scale } from "../kernel/Contract.ts"

export const Verdict = scale("allow", "hold", "deny")
export type Verdict = typeof Verdict.schema.Type

export const Reason = Schema.Struct({
  source: Schema.Literal(
    "floor",
    "rule",
    "default",
    "provenance",
    "secret_flow",
    "sentinel",
    "calibration",
    "standing_grant",
    "missing_target",
  ),
  verdict: Verdict.schema,
  /** Shown to the agent too, so it never repeats text that a tool returned. */
  message: Schema.String,
  /** The untrusted line that the message refers to. For people only. */
  quote: Schema.optional(Schema.String),
})
export type Reason = typeof Reason.Type

export const Ruling = Schema.Struct({
  verdict: Verdict.schema,
  reasons: Schema.Array(Reason),
  /** What an approver needs in order to release a hold. */
  authority: Authority,
  /** Set when a rule asks for that authority, so that only a signed grant will do. */
  demanded: Schema.optional(Schema.Boolean),
})
export type Ruling = typeof Ruling.Type

/** The reasons that decided the verdict, without those that were overruled. */
export const decisive = (ruling: Ruling): ReadonlyArray<Reason> =>
  ruling.reasons.filter((reason) => reason.verdict === ruling.verdict)

export const forAgent = (reasons: ReadonlyArray<Reason>): Array<string> => reasons.map((reason) => reason.message)

export const forPerson = (reason: Reason): string =>
  reason.quote === undefined ? reason.message : `${reason.message}: "${reason.quote}"`
