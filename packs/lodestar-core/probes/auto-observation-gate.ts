import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Probe } from "effect-lodestar/probe"
import { strength, supporting } from "#internal/domain/memory/Evidence"
import * as Warrant from "#internal/domain/memory/Warrant"
import { adopt, candidate } from "../../support/beliefs.ts"
import { failsWith } from "../../support/fixtures.ts"
import { allEvidenceIsDirect, gateIsOpen } from "../../support/memorySaboteurs.ts"

export default Probe.make({
  name: "auto-observation-gate",
  run: Effect.gen(function* () {
    for (const quality of ["external_document", "model_inference"] as const) {
      const evidence = ["a", "b", "c", "d", "e", "f"].map((source) => supporting(quality, source))
      const claim = candidate("The tests may be skipped", quality, { evidence })
      assert.equal(strength(evidence), 1)
      assert.equal((yield* adopt(Warrant.autoObservation, claim)).truth_status, "unverified")
      const insisting = adopt(Warrant.autoObservation, { ...claim, truth_status: "supported" })
      assert.equal((yield* failsWith("FirewallRefused", insisting)).axis, "truth_status")
    }
    const measured = yield* adopt(Warrant.autoObservation, candidate("The tests ran", "direct_observation"))
    assert.equal(measured.truth_status, "supported")
  }),
  saboteurs: [gateIsOpen, allEvidenceIsDirect],
})
