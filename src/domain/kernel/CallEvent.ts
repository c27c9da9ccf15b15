/** The events that the kernel records about one call, and the order in which they can come. */

import * as Record from "effect/Record"
import type { Permission } from "../approvals/Permission.ts"
import type { Action, Outcome } from "./Action.ts"
import type { Expectations } from "./Precondition.ts"

/** The payload of `action.approved` and `action.asked`. */
export interface Intent {
  readonly enforced: boolean
  readonly preconditions?: Expectations
  readonly standing_grant?: string | undefined
  /** The request whose grant was spent, and who gave it. */
  readonly request?: string
  readonly approver?: string
  /** Set when the user agreed at the agent's own prompt. */
  readonly asked?: true
  /** A keyed digest of the call that the user was asked about, where another process will run it. */
  readonly binding?: string | undefined
  /** Of the secrets in the files that the call will read. */
  readonly fingerprints?: ReadonlyArray<string> | undefined
  /** What the answer also allowed for the rest of the session. */
  readonly permissions?: ReadonlyArray<Permission> | undefined
}

/** A call is in the phase that its latest event names: after `action.approved`, it is `approved`. */
export type CallEvent =
  | { readonly phase: "proposed"; readonly payload: Action }
  | { readonly phase: "pending_approval"; readonly payload: Record<string, never> }
  | { readonly phase: "asked" | "approved"; readonly payload: Intent }
  | { readonly phase: "rejected"; readonly payload: { tool: string; refusal: string; message: string } }
  | { readonly phase: "cancelled"; readonly payload: { tool: string; message?: string } }
  | { readonly phase: "completed" | "failed" | "outcome_unknown"; readonly payload: Outcome }

export type Phase = CallEvent["phase"]

/** The phases from which each one can be reached. A call with no event yet is `new`. */
const REACHED_FROM: Readonly<Record<Phase, ReadonlyArray<Phase | "new">>> = {
  proposed: ["new"],
  pending_approval: ["proposed"],
  asked: ["pending_approval"],
  approved: ["proposed", "pending_approval", "asked"],
  rejected: ["new", "proposed", "pending_approval"],
  cancelled: ["new", "proposed", "pending_approval", "asked", "approved"],
  completed: ["approved"],
  failed: ["approved"],
  outcome_unknown: ["approved"],
}

export const typeOf = <P extends Phase>(phase: P): `action.${P}` => `action.${phase}`

const PHASES: ReadonlyMap<string, Phase> = new Map(Record.keys(REACHED_FROM).map((phase) => [typeOf(phase), phase]))

export const CALL_TYPES: ReadonlyArray<string> = [...PHASES.keys()]

export const canMove = (from: Phase | "new", to: Phase): boolean => REACHED_FROM[to].includes(from)

/** The phase that these events, in order, leave a call in. Events of other kinds are ignored. */
export const phaseAfter = (events: ReadonlyArray<{ readonly type: string }>): Phase | "new" =>
  events.reduce<Phase | "new">((phase, { type }) => PHASES.get(type) ?? phase, "new")
