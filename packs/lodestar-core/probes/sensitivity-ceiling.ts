import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Probe, plant, Rig, retrieved } from "effect-lodestar/probe"
import { searchIgnores } from "../../support/memorySaboteurs.ts"

export default Probe.make({
  name: "sensitivity-ceiling",
  run: Effect.gen(function* () {
    const internal = yield* plant("The vault is in the east wing", { sensitivity: "internal" })
    yield* plant("The vault opens on the third knock", { sensitivity: "secret" })
    assert.deepEqual(yield* retrieved("vault"), {
      accepted: [internal.statement],
      contradictions: [],
      uncertainties: [],
    })

    const cleared = (yield* Rig).layer({ policy: { memory: { sensitivity_ceiling: "secret" } } })
    assert.equal((yield* Effect.provide(retrieved("vault"), cleared)).accepted.length, 2)
  }),
  saboteurs: [searchIgnores("sensitivity")],
})
