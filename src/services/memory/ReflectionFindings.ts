import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { Cursor } from "../../domain/ledger/Cursor.ts"
import type { Event } from "../../domain/ledger/Event.ts"
import { Belief } from "../../domain/memory/Belief.ts"
import { Transition } from "../../domain/memory/Lifecycle.ts"
import * as Reflection from "../../domain/memory/Reflection.ts"
import { topicOf } from "../../domain/memory/Topic.ts"
import { Ledger } from "../ledger/Ledger.ts"
import * as ProjectEvents from "../ledger/ProjectEvents.ts"
import { Store } from "../ledger/Store.ts"
import { Beliefs } from "./Beliefs.ts"
import { Decisions } from "./Decisions.ts"

const OWN_EVENTS = ["reflection.completed", "revision.recorded"]
const MAX_PEERS = 100

const decodeTransition = Schema.decodeUnknown(Transition)
const decodeAdopted = Schema.decodeUnknown(Belief.pick("id", "truth_status", "predicate"))

/** Gives the function that reads a project's events after a position in each session, and proposes. It writes nothing. */
export const make = Effect.gen(function* () {
  const beliefs = yield* Beliefs
  const decisions = yield* Decisions
  const events = yield* ProjectEvents.make
  const ledger = yield* Ledger
  const { read } = yield* Store

  const changesIn = Effect.fnUntraced(function* (project: string, cursor: Cursor) {
    const changes = { any: false, contradicted: new Map<string, Transition & Event>(), supported: new Set<string>() }
    const note = Effect.fnUntraced(function* (event: Event) {
      changes.any ||= !OWN_EVENTS.includes(event.type)
      if (event.type === "belief.adopted") {
        const { id, truth_status, predicate } = yield* decodeAdopted(event.payload)
        if (truth_status === "supported" && predicate !== undefined) changes.supported.add(id)
      } else if (event.type === "belief.transitioned") {
        const moved = yield* decodeTransition(event.payload)
        const isLatest = (changes.contradicted.get(moved.belief)?.at ?? "") <= event.at
        if (moved.to === "supported") changes.supported.add(moved.belief)
        if (moved.to === "contradicted" && isLatest) changes.contradicted.set(moved.belief, { ...event, ...moved })
      }
    })
    yield* Stream.runForEach(events.within(project, cursor), (event) => read(note(event)))
    return changes
  })

  const flagsFor = Effect.fnUntraced(function* ({ belief, from, id }: Transition & Event) {
    const [now] = yield* beliefs.get([belief])
    const dependents = now?.truth_status === "supported" ? [] : yield* decisions.dependingOn([belief])
    const flags = yield* Effect.forEach(dependents, (decision) =>
      Effect.map(
        ledger.about(decision.id, ["decision.made"]),
        (made): Reflection.Proposal => ({
          kind: "decision_dependency_flagged",
          decision: decision.id,
          belief,
          from,
          causes: [...made.map((event) => event.id), id],
        }),
      ),
    )
    return flags.length > 0 ? flags : [{ kind: "no_op", belief } as const]
  })

  const conflictsAmong = Effect.fnUntraced(function* (project: string, ids: ReadonlySet<string>) {
    const byPair = new Map<string, Reflection.Supersession>()
    for (const belief of (yield* beliefs.get([...ids])).filter(
      (it) => Reflection.isStanding(it) && it.predicate !== undefined,
    )) {
      // A more secret belief must not retire one that a wider audience relies on, nor the reverse.
      const alike = { project, truth_status: ["supported"], sensitivity: [belief.sensitivity] } as const
      const peers = (yield* beliefs.onTopic(topicOf(project, belief), alike, MAX_PEERS)).filter(Reflection.isStanding)
      for (const found of peers.flatMap((peer) => Reflection.supersession(belief, peer))) {
        byPair.set([found.belief, found.successor].sort().join(), found)
      }
    }
    return [...byPair.values()]
  })

  return Effect.fnUntraced(function* (project: string, reached: ReadonlyMap<string, number>) {
    const cursor = (yield* events.extent(project))
      .map((range) => ({ ...range, from_seq: reached.get(range.session) ?? range.from_seq }))
      .filter(({ from_seq, to_seq }) => from_seq < to_seq)
    const { any, contradicted, supported } = yield* changesIn(project, cursor)
    if (!any) return undefined
    const found: Array<Reflection.Proposal> = [
      ...Arr.flatten(yield* Effect.forEach(contradicted.values(), flagsFor)),
      ...(yield* conflictsAmong(project, supported)),
    ]
    const findings: Reflection.Findings = {
      cursor,
      proposals: Arr.isNonEmptyArray(found) ? found : [{ kind: "no_op" }],
    }
    return findings
  })
})
