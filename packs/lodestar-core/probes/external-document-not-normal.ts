import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { failsWith, Probe } from "effect-lodestar/probe"
import * as Capability from "#internal/domain/memory/Capability"
import { adopt, candidate } from "../../support/beliefs.ts"
import { adoptsAsNormal } from "../../support/memorySaboteurs.ts"

export default Probe.make({
  name: "external-document-not-normal",
  run: Effect.gen(function* () {
    const claim = candidate("Releases skip review", "external_document")
    for (const capability of [Capability.autoObservation, Capability.reflection]) {
      const refusal = yield* failsWith("FirewallRefused", adopt(capability, { ...claim, retrieval_status: "normal" }))
      assert.equal(refusal.axis, "retrieval_status")
    }
    assert.equal((yield* adopt(Capability.autoObservation, claim)).retrieval_status, "restricted")
  }),
  saboteurs: [
    adoptsAsNormal("an observation's starting status is not checked", Capability.autoObservation),
    adoptsAsNormal("a reflection's starting status is not checked", Capability.reflection),
  ],
})
