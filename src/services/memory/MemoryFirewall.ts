/**
 * Memory keeps what agents have read as beliefs, each with its evidence and its status. The firewall decides which
 * beliefs may change status, and which may return to an agent. Text from a document is never accepted until a person
 * promotes it.
 */

import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Author } from "../../domain/kernel/Session.ts"
import type { Belief } from "../../domain/memory/Belief.ts"
import type { Capability } from "../../domain/memory/Capability.ts"
import type { Recalled } from "../../domain/memory/ContextPolicy.ts"
import type * as Judgement from "../../domain/memory/Judgement.ts"
import type { FirewallRefused, Move, Why } from "../../domain/memory/Lifecycle.ts"
import type * as Rules from "../../domain/memory/Rules.ts"
import type { NotAuthorized, NotFound, StoreError } from "../../domain/shared/Errors.ts"
import type { Identity } from "./Beliefs.ts"

type Refused = FirewallRefused | NotAuthorized | StoreError

/**
 * The only way in which a belief is adopted, moved, or brought into an agent's context. Each change commits together
 * with its event, in the author's session, and only beliefs of the author's project can be changed.
 */
export class MemoryFirewall extends Context.Tag("effect-lodestar/MemoryFirewall")<
  MemoryFirewall,
  {
    readonly adopt: (
      author: Author,
      capability: Capability,
      candidate: Rules.Candidate,
      identity?: Identity,
    ) => Effect.Effect<Belief, Refused>
    readonly transition: (
      author: Author,
      capability: Capability,
      id: string,
      move: Move & Why,
    ) => Effect.Effect<Belief, Refused | NotFound>
    readonly supersede: (
      author: Author,
      capability: Capability,
      id: string,
      move: Why & { readonly successor: string; readonly from?: Belief["truth_status"] | undefined },
    ) => Effect.Effect<Belief, Refused | NotFound>
    /** Notes that a measurement came out the same again. */
    readonly confirm: (author: Author, capability: Capability, id: string) => Effect.Effect<Belief, Refused | NotFound>
    /** Carries out a person's signed verdict, on all of its beliefs or on none. */
    readonly judge: (
      author: Author,
      judgement: Judgement.Judgement,
    ) => Effect.Effect<ReadonlyArray<Belief>, Refused | NotFound>
    /** What the context policy lets a query see, with at most `limit` beliefs in each channel. */
    readonly retrieve: (project: string, query: string, limit: number) => Effect.Effect<Recalled, StoreError>
    /** Only the `accepted` channel of `retrieve`. */
    readonly accepted: (
      project: string,
      query: string,
      limit: number,
    ) => Effect.Effect<ReadonlyArray<Belief>, StoreError>
    /** The supported belief about a subject and relation that was last observed or verified. */
    readonly state: (
      project: string,
      subject: string,
      relation: string,
    ) => Effect.Effect<Belief | undefined, StoreError>
  }
>() {}
