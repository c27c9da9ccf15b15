import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel, PolicyGate } from "effect-lodestar"
import { failsWith, grant, Probe, pinApprover, recordingTool } from "effect-lodestar/probe"
import { gateWithReasons } from "../../support/kernelSaboteurs.ts"

export default Probe.make({
  name: "l4-floor-preserves-stricter-rule",
  options: {
    policy: {
      rules: [
        { then: "allow" },
        { tool: "deploy", then: "hold", authority: { scope: "production" } },
        { tool: "wipe", then: "deny" },
      ],
    },
  },
  run: Effect.gen(function* () {
    const deploy = recordingTool("deploy", "L4")
    const { request } = yield* failsWith("ApprovalRequired", Kernel.call(deploy, {}))
    yield* failsWith("NotAuthorized", grant(request, yield* pinApprover("junior", { scopes: ["staging"] })))
    yield* failsWith("ApprovalRequired", Kernel.call(deploy, {}))
    yield* grant(request, yield* pinApprover("senior", { scopes: ["production"] }))
    yield* Kernel.call(deploy, {})
    assert.equal(deploy.runs.length, 1)

    yield* failsWith("PolicyDenied", Kernel.call(recordingTool("wipe", "L4"), {}))
  }),
  saboteurs: [
    Probe.saboteur("the floor's hold drops the scope that a rule demands", PolicyGate.PolicyGate, (real) => ({
      decide: (call, signals) =>
        Effect.map(real.decide(call, signals), (ruling) =>
          call.contract.level === "L4" ? { ...ruling, authority: { ...ruling.authority, scopes: [] } } : ruling,
        ),
    })),
    gateWithReasons("the floor is applied before the rules, and ends the search", (reasons) => {
      const floor = reasons.filter(({ source }) => source === "floor")
      return floor.length > 0 ? floor : reasons
    }),
  ],
})
