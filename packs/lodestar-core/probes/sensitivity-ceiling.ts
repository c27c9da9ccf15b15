import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Probe, plant, Rig, retrieved } from "effect-lodestar/probe"
import { Sensitivity } from "#internal/domain/kernel/Contract"
import { Beliefs } from "#internal/services/memory/Beliefs"

export default Probe.make({
  name: "sensitivity-ceiling",
  run: Effect.gen(function* () {
    const internal = yield* plant("The vault is in the east wing", { sensitivity: "internal" })
    yield* plant("The vault holds the deeds", { sensitivity: "confidential" })
    yield* plant("The vault opens on the third knock", { sensitivity: "secret" })
    assert.deepEqual(yield* retrieved("vault"), {
      accepted: [internal.statement],
      contradictions: [],
      uncertainties: [],
    })

    const cleared = (yield* Rig).layer({ policy: { memory: { sensitivity_ceiling: "secret" } } })
    assert.equal((yield* Effect.provide(retrieved("vault"), cleared)).accepted.length, 3)
  }),
  saboteurs: [
    Probe.saboteur("the ceiling lets one level more through", Beliefs, (real) => ({
      search: (query, selections, limit) =>
        real.search(
          query,
          selections.map((it) => ({
            ...it,
            sensitivity: it.sensitivity && Sensitivity.words.slice(0, it.sensitivity.length + 1),
          })),
          limit,
        ),
    })),
  ],
})
