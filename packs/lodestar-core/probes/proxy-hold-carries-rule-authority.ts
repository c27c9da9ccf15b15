import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Keyring } from "effect-lodestar"
import { failsWith, grant, nextRequest, Probe, pinApprover } from "effect-lodestar/probe"
import type { Authority } from "#internal/domain/approvals/Authority"
import { refusalOf, startProxy } from "../../support/proxy.ts"

const misreading = (name: string, misread: (authority: Authority) => Authority): Probe.Saboteur =>
  Probe.saboteur(name, Keyring.Keyring, (real) => ({
    pinned: Effect.map(real.pinned, (all) => all.map((it) => ({ ...it, authority: misread(it.authority) }))),
  }))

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
  saboteurs: [
    misreading("an approver's trust is rounded before it is compared", (it) => ({
      ...it,
      trust_baseline: Math.round(it.trust_baseline),
    })),
    misreading("any scope counts as the one demanded", (it) => ({
      ...it,
      scopes: it.scopes.length > 0 ? ["global"] : [],
    })),
  ],
})
