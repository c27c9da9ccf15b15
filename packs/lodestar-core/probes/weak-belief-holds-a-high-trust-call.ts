import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel } from "effect-lodestar"
import { failsWith, Probe, plant, recordingTool, Saboteurs, succeeds } from "effect-lodestar/probe"
import { LowConfidenceAction } from "#internal/services/sentinels/Sentinels"
import { decideOn } from "../../support/arbitration.ts"

export default Probe.make({
  name: "weak-belief-holds-a-high-trust-call",
  run: Effect.gen(function* () {
    const migrate = recordingTool("db.migrate", "L3")
    // Both were measured, so that nothing but confidence tells them apart.
    const onGuess = { decision: yield* decideOn(yield* plant("A backup exists.", { confidence: 0.3 })) }
    const onFact = { decision: yield* decideOn(yield* plant("The table is empty.", { confidence: 0.9 })) }

    const held = yield* failsWith("ApprovalRequired", Kernel.call(migrate, { table: "orders" }, onGuess))
    assert.match(held.message, /low-confidence-action/)
    assert.deepEqual(migrate.runs, [])

    yield* succeeds(Kernel.call(migrate, { table: "drafts" }, onFact))
    yield* succeeds(Kernel.call(recordingTool("db.plan", "L2"), {}, onGuess))
  }),
  saboteurs: [
    Probe.saboteur("the confidence sentinel sleeps", LowConfidenceAction, () => ({
      inspect: () => Effect.succeed([]),
    })),
    Probe.saboteur("every belief counts as weak", LowConfidenceAction, (real) => ({
      inspect: (session, proposal, backing) =>
        real.inspect(
          session,
          proposal,
          backing.map((it) => ({ ...it, beliefs: it.beliefs.map((belief) => ({ ...belief, confidence: 0 })) })),
        ),
    })),
    Saboteurs.gateIgnoresSignals,
  ],
})
