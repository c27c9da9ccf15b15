import * as Schema from "effect/Schema"
import { Cursor } from "../ledger/Cursor.ts"
import { canonical } from "../shared/Json.ts"
import { type Belief, knownAt } from "./Belief.ts"

const Flag = Schema.Struct({
  kind: Schema.Literal("decision_dependency_flagged"),
  decision: Schema.String,
  belief: Schema.String,
  /** The belief's truth status before it was contradicted. */
  from: Schema.String,
  /** The events in which the decision was made and the belief contradicted. */
  causes: Schema.Array(Schema.String),
})
export type Flag = typeof Flag.Type

const Supersession = Schema.Struct({
  kind: Schema.Literal("belief_supersession"),
  belief: Schema.String,
  successor: Schema.String,
})
export type Supersession = typeof Supersession.Type

const NoOp = Schema.Struct({ kind: Schema.Literal("no_op"), belief: Schema.optional(Schema.String) })

export const Proposal = Schema.Union(Flag, Supersession, NoOp)
export type Proposal = typeof Proposal.Type

export const Findings = Schema.Struct({ cursor: Cursor, proposals: Schema.NonEmptyArray(Proposal) })
export type Findings = typeof Findings.Type

/** The payload of `reflection.completed`. */
export const Pass = Schema.Struct({
  pass_id: Schema.String,
  triggered_by: Schema.Literal("cli", "programmatic"),
  ...Findings.fields,
  started_at: Schema.String,
  finished_at: Schema.String,
})
export type Pass = typeof Pass.Type

/** Of two supported beliefs on one matter that disagree, the one known later should stand. `belief` wins a tie. */
export const supersession = (belief: Belief, peer: Belief): Array<Supersession> => {
  if (canonical(belief.predicate?.object ?? null) === canonical(peer.predicate?.object ?? null)) return []
  const [older, newer] = knownAt(peer) <= knownAt(belief) ? [peer, belief] : [belief, peer]
  return [{ kind: "belief_supersession", belief: older.id, successor: newer.id }]
}

export const isStanding = ({ truth_status, security_status }: Belief): boolean =>
  truth_status === "supported" && security_status === "clean"
