import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel } from "effect-lodestar"
import { allBeliefs, failsWith, Probe, recordingTool } from "effect-lodestar/probe"
import * as Capability from "#internal/domain/memory/Capability"
import { confidence, strength, supporting } from "#internal/domain/memory/Evidence"
import { adopt, candidate } from "../../support/beliefs.ts"
import { regrading, supportedIf } from "../../support/memorySaboteurs.ts"

export default Probe.make({
  name: "auto-observation-gate",
  run: Effect.gen(function* () {
    for (const quality of ["external_document", "model_inference"] as const) {
      const evidence = ["a", "b", "c", "d", "e", "f"].map((source) => supporting(quality, source))
      const claim = candidate("The tests may be skipped", quality, { evidence })
      assert.equal(strength(evidence), 1)
      assert.equal((yield* adopt(Capability.autoObservation, claim)).truth_status, "unverified")
      const insisting = adopt(Capability.autoObservation, { ...claim, truth_status: "supported" })
      assert.equal((yield* failsWith("FirewallRefused", insisting)).axis, "truth_status")

      // The same by the way that claims really come: six sources agree, in a tool's result.
      const statement = `Review may be skipped, by ${quality}`
      const extract = () => evidence.map(({ source }) => ({ statement, quality, source }))
      yield* Kernel.call(recordingTool("search", "L0", { extract }), { quality })
      const ingested = (yield* allBeliefs).filter((belief) => belief.statement === statement)
      assert.deepEqual(new Set(ingested.map((belief) => belief.truth_status)), new Set(["unverified"]))
    }
    const measured = yield* adopt(Capability.autoObservation, candidate("The tests ran", "direct_observation"))
    assert.equal(measured.truth_status, "supported")
  }),
  saboteurs: [
    supportedIf(
      "enough weak sources add up to support",
      () =>
        ({ evidence }) =>
          confidence(evidence) >= 0.7,
    ),
    regrading("an inference weighs just enough to support itself", ({ quality }) =>
      quality === "model_inference" ? "tool_result" : quality,
    ),
  ],
})
