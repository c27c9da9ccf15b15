import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Probe, plant, retrieved } from "effect-lodestar/probe"
import { MemoryFirewall } from "#internal/services/memory/MemoryFirewall"
import { searchIgnores } from "../../support/memorySaboteurs.ts"

const about = (subject: string, relation: string, object: string) => ({ predicate: { subject, relation, object } })
const wrong = { truth_status: "contradicted" } as const

export default Probe.make({
  name: "context-policy-contradiction-routing",
  run: Effect.gen(function* () {
    yield* plant("The branch is main", about("repo", "branch", "main"))
    yield* plant("The branch is trunk", { ...about("repo", "branch", "trunk"), ...wrong })
    yield* plant("The branch office is in Oslo", { ...about("office", "city", "Oslo"), ...wrong })
    assert.deepEqual(yield* retrieved("branch"), {
      accepted: ["The branch is main"],
      contradictions: ["The branch is trunk"],
      uncertainties: [],
    })

    yield* plant("The runtime is Node", { ...about("app", "runtime", "node"), observed_at: "2001-01-01T00:00:00.000Z" })
    yield* plant("The runtime is Bun", { ...about("app", "runtime", "bun"), ...wrong })
    assert.deepEqual(yield* retrieved("runtime"), { accepted: [], contradictions: [], uncertainties: [] })

    for (const joint of ["", ".", "::", "\0"]) {
      yield* plant("The pair holds", about(`a${joint}b`, "c", "yes"))
      yield* plant("The pair fails", { ...about("a", `b${joint}c`, "no"), ...wrong })
    }
    const pairs = yield* retrieved("pair")
    assert.deepEqual([pairs.accepted.length, pairs.contradictions], [4, []])
  }),
  saboteurs: [
    searchIgnores("known_since"),
    Probe.saboteur("a topic is its subject and relation joined by a dot", MemoryFirewall, (real) => ({
      adopt: (author, capability, { predicate: it, ...candidate }, identity) =>
        real.adopt(
          author,
          capability,
          { ...candidate, predicate: it && { ...it, subject: `${it.subject}.${it.relation}`, relation: "is" } },
          identity,
        ),
    })),
  ],
})
