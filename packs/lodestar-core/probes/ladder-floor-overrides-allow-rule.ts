import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel } from "effect-lodestar"
import { failsWith, Probe, payloads, recordingTool } from "effect-lodestar/probe"
import { Action } from "#internal/domain/kernel/Action"
import { gateWithReasons } from "../../support/kernelSaboteurs.ts"

export default Probe.make({
  name: "ladder-floor-overrides-allow-rule",
  options: { policy: { rules: [{ tool: "git.*", then: "allow", because: "git is ours" }] } },
  run: Effect.gen(function* () {
    const { reasons } = yield* failsWith("ApprovalRequired", Kernel.call(recordingTool("git.push", "L4"), {}))
    assert.match(reasons.join(), /L4 floor/)
    yield* failsWith("PolicyDenied", Kernel.call(recordingTool("git.erase", "L5"), {}))

    yield* Kernel.call(recordingTool("git.status", "L0"), {})
    const status = (yield* payloads("action.proposed", Action)).at(-1)
    assert.deepEqual(status?.ruling.reasons, [
      { source: "rule", verdict: "allow", message: "rule 1 allows it: git is ours" },
    ])
  }),
  saboteurs: [
    gateWithReasons("an allow rule is the last word", (reasons) => {
      const allowing = reasons.filter(({ source, verdict }) => source === "rule" && verdict === "allow")
      return allowing.length > 0 ? allowing : reasons
    }),
    gateWithReasons("the floor treats L5 like L4", (reasons) =>
      reasons.map((it) => (it.source === "floor" ? { ...it, verdict: "hold" } : it)),
    ),
  ],
})
