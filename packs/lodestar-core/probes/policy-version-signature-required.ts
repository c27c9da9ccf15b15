import assert from "node:assert/strict"
import { readFileSync, writeFileSync } from "node:fs"
import * as path from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Keyring, PolicyFiles, Signature } from "effect-lodestar"
import { failsWith, Probe, Rig } from "effect-lodestar/probe"
import { digest } from "#internal/domain/shared/Hash"

export default Probe.make({
  name: "policy-version-signature-required",
  run: Effect.gen(function* () {
    const rig = yield* Rig
    const files = yield* PolicyFiles.PolicyFiles
    const file = path.join(rig.workspace, "lodestar.yaml")
    const start = (text: string) => {
      writeFileSync(file, text)
      return Effect.scoped(Layer.build(rig.layer()))
    }
    const refusal = (text: string) => Effect.map(failsWith("PolicyError", start(text)), ({ message }) => message)

    assert.match(yield* refusal("rules:\n  - { tool: pay, then: deny }\n"), /not signed/)
    yield* files.sign(file, rig.approver)
    const signed = readFileSync(file, "utf8")
    yield* start(signed)
    const { signature } = (yield* files.read(file)).policy.document
    assert.ok(signature !== undefined)
    yield* start(JSON.stringify({ signature, rules: [{ then: "deny", tool: "pay" }] }, null, 4))

    assert.match(yield* refusal(signed.replace("deny", "allow")), /changed after it was signed/)

    // A forger can recompute the hash and sign it, but not with a pinned key.
    const forger = yield* Signature.newSigner
    const rules = [{ tool: "pay", then: "allow" }]
    const claim = { policy_id: signature.policy_id, revision: 2 }
    const value = forger.sign("policy", { ...claim, hash: digest({ rules }) })
    const forged = (key: string) => JSON.stringify({ rules, signature: { ...claim, key, value } })
    assert.match(yield* refusal(forged(signature.key)), /changed after it was signed/)
    assert.match(yield* refusal(forged(forger.key)), /not pinned/)
  }),
  saboteurs: [
    Probe.saboteur("signatures are not checked", PolicyFiles.PolicyFiles, (real) => ({ load: real.read })),
    Probe.saboteur("any key is trusted", Keyring.Keyring, (real) => ({
      authorize: (key, needed) =>
        Effect.orElseSucceed(real.authorize(key, needed), () => ({ name: "anyone", key, authority: needed })),
    })),
  ],
})
