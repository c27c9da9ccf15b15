import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { failsWith, grant, nextRequest, Probe, pinApprover, Saboteurs } from "effect-lodestar/probe"
import { refusalOf, startProxy } from "../../support/proxy.ts"

export default Probe.make({
  name: "proxy-hold-carries-rule-authority",
  options: {
    policy: {
      tools: { send: { sensitivity: "confidential" } },
      rules: [{ tool: "send", then: "hold", authority: { min_trust_baseline: 0.8, scope: "mail" } }],
    },
  },
  run: Effect.gen(function* () {
    const proxy = yield* startProxy()
    const send = proxy.call("send", { to: "ada@example.com", body: "Hello" })
    assert.equal(refusalOf(yield* send), "approval_required")
    const { id, authority } = yield* nextRequest
    assert.deepEqual(authority, { trust_baseline: 0.8, sensitivity_clearance: "confidential", scopes: ["mail"] })

    const lesser = {
      trust: { trust_baseline: 0.7 },
      clearance: { sensitivity_clearance: "internal" },
      scope: { scopes: ["billing"] },
    } as const
    for (const [name, less] of Object.entries(lesser)) {
      yield* failsWith("NotAuthorized", grant(id, yield* pinApprover(name, less)))
    }
    assert.equal(refusalOf(yield* send), "approval_required")

    yield* grant(id, yield* pinApprover("enough", authority))
    assert.equal(refusalOf(yield* send), undefined)
    assert.deepEqual(proxy.reached(), ["send"])
  }),
  saboteurs: [Saboteurs.gateDemandsNoAuthority],
})
