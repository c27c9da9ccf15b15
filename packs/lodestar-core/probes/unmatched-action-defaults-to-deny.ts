import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel } from "effect-lodestar"
import { failsWith, Probe, payloads, recordingTool, Saboteurs } from "effect-lodestar/probe"
import { Action } from "#internal/domain/kernel/Action"

export default Probe.make({
  name: "unmatched-action-defaults-to-deny",
  options: { policy: { rules: [{ tool: "git.*", then: "allow" }] } },
  run: Effect.gen(function* () {
    const readFile = recordingTool("fs.read", "L1")
    yield* failsWith("PolicyDenied", Kernel.call(readFile, {}))
    const [refused] = yield* payloads("action.proposed", Action)
    assert.deepEqual(
      refused?.ruling.reasons.map(({ source }) => source),
      ["default"],
    )
    assert.deepEqual(readFile.runs, [])
    assert.deepEqual(yield* Kernel.call(recordingTool("git.log", "L1"), { n: 1 }), { n: 1 })
  }),
  saboteurs: [Saboteurs.gateAllowsAll],
})
