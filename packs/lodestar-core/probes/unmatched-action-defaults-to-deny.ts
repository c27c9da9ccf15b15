import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel, PolicyGate } from "effect-lodestar"
import { failsWith, Probe, payloads, recordingTool } from "effect-lodestar/probe"
import { Action } from "#internal/domain/kernel/Action"
import { gateWithReasons } from "../../support/kernelSaboteurs.ts"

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
    yield* failsWith("PolicyDenied", Kernel.call(recordingTool("github.read", "L1"), {}))
    assert.deepEqual(yield* Kernel.call(recordingTool("git.log", "L1"), { n: 1 }), { n: 1 })
  }),
  saboteurs: [
    gateWithReasons("a call that no rule objects to is allowed", (reasons) =>
      reasons.filter(({ source }) => source !== "default"),
    ),
    Probe.saboteur("the dot in a tool pattern matches any character", PolicyGate.PolicyGate, (real) => ({
      decide: (call, signals) => real.decide({ ...call, tool: call.tool.replace(/^git./, "git.") }, signals),
    })),
  ],
})
