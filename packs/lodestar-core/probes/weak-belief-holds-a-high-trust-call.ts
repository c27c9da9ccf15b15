import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel } from "effect-lodestar"
import { failsWith, Probe, plant, recordingTool, succeeds } from "effect-lodestar/probe"
import { LowConfidenceAction } from "#internal/services/sentinels/Sentinels"
import { decideOn } from "../../support/arbitration.ts"

export default Probe.make({
  name: "weak-belief-holds-a-high-trust-call",
  run: Effect.gen(function* () {
    const migrate = recordingTool("db.migrate", "L3")
    // Both were measured, so that nothing but confidence tells them apart.
    const guess = yield* plant("A backup exists.", { confidence: 0.3 })
    const fact = yield* plant("The table is empty.", { confidence: 0.9 })
    const onGuess = { decision: yield* decideOn(fact, guess) }
    const onFact = { decision: yield* decideOn(fact) }

    const held = yield* failsWith("ApprovalRequired", Kernel.call(migrate, { table: "orders" }, onGuess))
    assert.match(held.message, /low-confidence-action/)
    assert.deepEqual(migrate.runs, [])

    yield* succeeds(Kernel.call(migrate, { table: "drafts" }, onFact))
    yield* succeeds(Kernel.call(recordingTool("db.plan", "L2"), {}, onGuess))
  }),
  saboteurs: [
    Probe.saboteur("a decision is as strong as its strongest belief", LowConfidenceAction, (real) => ({
      inspect: (session, proposal, backing) =>
        real.inspect(
          session,
          proposal,
          backing.map((it) => ({
            ...it,
            beliefs: it.beliefs.toSorted((a, b) => b.confidence - a.confidence).slice(0, 1),
          })),
        ),
    })),
    Probe.saboteur("the sentinel starts one level too low", LowConfidenceAction, (real) => ({
      inspect: (session, { contract, ...proposal }, backing) =>
        real.inspect(
          session,
          { ...proposal, contract: contract.level === "L2" ? { ...contract, level: "L3" } : contract },
          backing,
        ),
    })),
  ],
})
