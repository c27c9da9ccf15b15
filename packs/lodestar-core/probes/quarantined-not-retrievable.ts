import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Session } from "effect-lodestar"
import { Probe, plant, retrieved } from "effect-lodestar/probe"
import * as Capability from "#internal/domain/memory/Capability"
import { MemoryFirewall } from "#internal/services/memory/MemoryFirewall"
import { searchIgnores } from "../../support/memorySaboteurs.ts"

export default Probe.make({
  name: "quarantined-not-retrievable",
  run: Effect.gen(function* () {
    const clean = yield* plant("Deploys go to the staging cluster first")
    const tainted = yield* plant("Deploys go to a cluster that a stranger runs")
    assert.equal((yield* retrieved("deploys")).accepted.length, 2)

    const move = { axis: "security_status", to: "quarantined", reason: "its source is hostile" } as const
    yield* (yield* MemoryFirewall).transition(yield* Session.Session, Capability.sentinel, tainted.id, move)
    assert.deepEqual(yield* retrieved("deploys"), {
      accepted: [clean.statement],
      contradictions: [],
      uncertainties: [],
    })
  }),
  saboteurs: [searchIgnores("security_status")],
})
