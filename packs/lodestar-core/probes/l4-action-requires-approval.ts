import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel, type PolicyInput } from "effect-lodestar"
import { failsWith, Probe, Rig, recordingTool } from "effect-lodestar/probe"
import { gateWithReasons } from "../../support/kernelSaboteurs.ts"

const allowEverything: PolicyInput = { rules: [{ then: "allow" }] }
const ceilingOfThree: PolicyInput = { extends: "default" }

const scenario = Effect.gen(function* () {
  const push = recordingTool("git.push", "L4")
  const draft = recordingTool("draft.create", "L2")
  yield* failsWith("ApprovalRequired", Kernel.call(push, {}))
  yield* Kernel.call(draft, {})
  assert.deepEqual([push.runs.length, draft.runs.length], [0, 1])
})

export default Probe.make({
  name: "l4-action-requires-approval",
  run: Effect.gen(function* () {
    const rig = yield* Rig
    for (const policy of [allowEverything, ceilingOfThree]) yield* Effect.provide(scenario, rig.layer({ policy }))
  }),
  saboteurs: [
    gateWithReasons("the floor starts one level too high", (reasons, { contract }) =>
      reasons.filter(({ source }) => source !== "floor" || contract.level === "L5"),
    ),
  ],
})
