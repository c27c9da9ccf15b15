import * as Schema from "effect/Schema"

/** The four axes on which a belief moves, each apart from the others. */
export const Statuses = Schema.Struct({
  truth_status: Schema.Literal("unverified", "supported", "contradicted", "superseded"),
  retrieval_status: Schema.Literal("hidden", "restricted", "normal", "privileged_only", "blocked"),
  security_status: Schema.Literal("clean", "suspicious", "quarantined", "malicious"),
  freshness_status: Schema.Literal("fresh", "stale", "expired"),
})
export type Statuses = typeof Statuses.Type

export const Axis = Schema.keyof(Statuses)
export type Axis = keyof Statuses

/** The authority under which a belief is moved. */
export const Mover = Schema.Literal("user", "policy", "probe", "sentinel", "reflection", "auto_observation", "system")
export type Mover = typeof Mover.Type

/** A move on one axis. With `from`, it is refused if the belief is no longer there. */
export type Move = {
  readonly [A in Axis]: { readonly axis: A; readonly from?: Statuses[A] | undefined; readonly to: Statuses[A] }
}[Axis]

type Row<Status> = readonly [from: ReadonlyArray<Status>, to: Status, by: ReadonlyArray<Mover>]

/** Every move that exists, and who may make it. */
export const TRANSITIONS: { readonly [A in Axis]: ReadonlyArray<Row<Statuses[A]>> } = {
  truth_status: [
    [["unverified"], "supported", ["user", "probe", "reflection", "auto_observation"]],
    [["unverified", "supported"], "contradicted", ["user", "probe", "sentinel", "reflection"]],
    [["supported"], "superseded", ["user", "reflection", "auto_observation"]],
    [["contradicted"], "superseded", ["user", "reflection"]],
    [["contradicted"], "supported", ["user", "probe"]],
  ],
  retrieval_status: [
    [["hidden"], "restricted", ["user", "reflection"]],
    [["restricted"], "normal", ["user", "probe"]],
    [["normal"], "privileged_only", ["user", "policy"]],
    [["privileged_only"], "restricted", ["user", "policy"]],
    [["normal"], "restricted", ["user", "policy", "sentinel"]],
    [["normal", "restricted"], "hidden", ["user", "policy", "sentinel"]],
    [["hidden", "restricted", "normal", "privileged_only"], "blocked", ["user", "policy", "sentinel"]],
    [["blocked"], "hidden", ["user"]],
  ],
  security_status: [
    [["clean"], "suspicious", ["user", "probe", "sentinel"]],
    [["clean", "suspicious"], "quarantined", ["user", "probe", "sentinel"]],
    [["quarantined"], "malicious", ["user", "sentinel"]],
    [["suspicious", "quarantined"], "clean", ["user"]],
  ],
  freshness_status: [
    [["fresh"], "stale", ["system"]],
    [["stale"], "expired", ["system"]],
    [["stale", "expired"], "fresh", ["user", "probe", "auto_observation"]],
  ],
}

/** Who may make this move. Nobody, if the table does not list it. */
export const moversOf = (axis: Axis, from: string, to: string): ReadonlyArray<Mover> => {
  const rows: ReadonlyArray<Row<string>> = TRANSITIONS[axis]
  return rows.find((row) => row[0].includes(from) && row[1] === to)?.[2] ?? []
}

/** The firewall declined to adopt or move a belief. Nothing has changed. */
export class FirewallRefused extends Schema.TaggedError<FirewallRefused>()("FirewallRefused", {
  belief: Schema.optional(Schema.String),
  axis: Schema.optional(Axis),
  problem: Schema.String,
}) {
  override get message(): string {
    return `${this.belief === undefined ? "The belief was not adopted" : `Belief ${this.belief} was not changed`}: ${this.problem}`
  }
}

/** The payload of `belief.transitioned`. */
export const Transition = Schema.Struct({
  belief: Schema.String,
  axis: Axis,
  from: Schema.String,
  to: Schema.String,
  by: Mover,
  reason: Schema.String,
  /** The id of the event that led to it. */
  cause: Schema.optional(Schema.String),
  superseded_by: Schema.optional(Schema.String),
  /** The belief's version after this move. Earlier releases left it out. */
  belief_version: Schema.optional(Schema.Int),
})
export type Transition = typeof Transition.Type

export type Why = Pick<Transition, "reason" | "cause">
