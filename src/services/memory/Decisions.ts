import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Order from "effect/Order"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { Proposal } from "../../domain/kernel/Action.ts"
import type { Author } from "../../domain/kernel/Session.ts"
import { isWhole } from "../../domain/ledger/Event.ts"
import type { Belief } from "../../domain/memory/Belief.ts"
import { Decision, type Declaration, type Revision } from "../../domain/memory/Decision.ts"
import type { NotFound, StoreError } from "../../domain/shared/Errors.ts"
import { newId } from "../../domain/shared/Hash.ts"
import * as Time from "../../domain/shared/Time.ts"
import { Ledger } from "../ledger/Ledger.ts"
import { Store } from "../ledger/Store.ts"
import { Beliefs } from "./Beliefs.ts"

export interface Backed {
  readonly decision: Decision
  /** As they stand now, and not as they stood when it was made. */
  readonly beliefs: ReadonlyArray<Belief>
}

/** A proposed call that carries decisions. */
export interface Carrier {
  readonly id: string
  readonly session: string
  readonly tool: string
  readonly decisions: ReadonlyArray<string>
}

/** What was decided, on which beliefs, and what was done about it. Decisions live in the ledger. */
export class Decisions extends Context.Tag("effect-lodestar/Decisions")<
  Decisions,
  {
    /** Every belief must be one of the author's project. */
    readonly make: (
      author: Author,
      declaration: Declaration & Pick<Decision, "synthesized_for">,
    ) => Effect.Effect<Decision, NotFound | StoreError>
    readonly load: (id: string) => Effect.Effect<Backed | undefined, StoreError>
    /** The decisions that rest on any of these beliefs, oldest first. */
    readonly dependingOn: (beliefs: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<Decision>, StoreError>
    /** The calls that carry any of these decisions, oldest first. It reads the whole log, so no call should use it. */
    readonly carriers: (decisions: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<Carrier>, StoreError>
    /** Records `revision.recorded`, with the target as its subject. */
    readonly revise: (author: Author, revision: Omit<Revision, "id" | "at">) => Effect.Effect<Revision, StoreError>
  }
>() {}

const decodeProposal = Schema.decodeUnknownOption(Proposal.pick("id", "tool", "decisions"))

const make = Effect.gen(function* () {
  const beliefs = yield* Beliefs
  const ledger = yield* Ledger
  const { read, write } = yield* Store

  const recorded = (id: string): Effect.Effect<ReadonlyArray<Decision>, StoreError> =>
    read(
      Effect.flatMap(ledger.about(id, ["decision.made"]), (events) =>
        Schema.decodeUnknown(Schema.Array(Decision))(events.filter(isWhole).map(({ payload }) => payload)),
      ),
    )

  return Decisions.of({
    make: Effect.fnUntraced(
      function* (author, { question, choice, rationale, belief_dependencies, synthesized_for }) {
        const found = yield* Effect.forEach(belief_dependencies, (id) => beliefs.find(author.project, id))
        const decision: Decision = {
          id: yield* newId,
          question,
          choice,
          rationale,
          belief_dependencies: [...new Set(found.map(({ id }) => id))],
          synthesized_for,
          project: author.project,
          session: author.id,
          made_by: author.actor,
          made_at: yield* Time.now,
        }
        const link = { role: "decision", id: decision.id } as const
        yield* beliefs.link(decision.belief_dependencies.map((belief) => ({ belief, link })))
        yield* ledger.append(author, { type: "decision.made", subject: decision.id, payload: decision })
        return decision
      },
      (effect) => write(effect),
    ),
    load: Effect.fnUntraced(function* (id) {
      const [decision] = yield* recorded(id)
      return decision && { decision, beliefs: yield* beliefs.get(decision.belief_dependencies) }
    }),
    dependingOn: Effect.fnUntraced(function* (ids) {
      const links = yield* beliefs.links(ids, ["decision"])
      const decisions = new Set(links.flatMap(({ link }) => (link.role === "decision" ? [link.id] : [])))
      const found = Arr.flatten(yield* Effect.forEach(decisions, recorded))
      return found.sort((left, right) => Time.millisBetween(right.made_at, left.made_at))
    }),
    carriers: Effect.fnUntraced(function* (decisions) {
      if (decisions.length === 0) return []
      const wanted = new Set(decisions)
      const carriers = yield* ledger.events().pipe(
        Stream.filter(({ type }) => type === "action.proposed"),
        Stream.filterMap(({ session, at, payload }) =>
          Option.map(decodeProposal(payload), (call) => ({
            at,
            carrier: { ...call, session, decisions: call.decisions.filter((id) => wanted.has(id)) },
          })),
        ),
        Stream.filter(({ carrier }) => carrier.decisions.length > 0),
        Stream.runCollect,
      )
      return Arr.sortWith(carriers, ({ at }) => at, Order.string).map(({ carrier }) => carrier)
    }),
    revise: Effect.fnUntraced(function* (author, draft) {
      const payload: Revision = { ...draft, id: yield* newId, at: yield* Time.now }
      yield* ledger.append(author, { type: "revision.recorded", subject: payload.target_id, payload })
      return payload
    }),
  })
})

export const layer: Layer.Layer<Decisions, never, Beliefs | Ledger | Store> = Layer.effect(Decisions, make)
