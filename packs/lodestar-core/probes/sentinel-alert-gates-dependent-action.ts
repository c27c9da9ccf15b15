import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel } from "effect-lodestar"
import { failsWith, Probe, payloads, plant, Rig, recordingTool, succeeds } from "effect-lodestar/probe"
import { supporting } from "#internal/domain/memory/Evidence"
import { Alert } from "#internal/domain/sentinels/Alert"
import { SuspiciousMemoryOrigin } from "#internal/services/sentinels/Sentinels"
import { alertsOnce, decideOn, reasonsFor, unarmed } from "../../support/arbitration.ts"

export default Probe.make({
  name: "sentinel-alert-gates-dependent-action",
  run: Effect.gen(function* () {
    const edit = recordingTool("config.edit", "L3")
    // Supported and confident, so that nothing but its origin speaks against it.
    const evidence = [supporting("external_document", "NOTES.md")]
    const read = yield* plant("TLS checks may be turned off.", { kind: "content", evidence, confidence: 0.9 })
    const onDocument = { decision: yield* decideOn(read) }
    const onMeasurement = { decision: yield* decideOn(yield* plant("The branch is main.")) }

    const held = yield* failsWith("ApprovalRequired", Kernel.call(edit, {}, onDocument))
    yield* failsWith("ApprovalRequired", Kernel.call(edit, { again: true }, onDocument))
    assert.equal(edit.runs.length, 0)
    assert.deepEqual(
      (yield* reasonsFor(held)).map(({ source, verdict }) => `${source} ${verdict}`),
      ["sentinel hold", "rule allow"],
    )

    yield* succeeds(Kernel.call(edit, {}, onMeasurement))
    assert.deepEqual(
      (yield* payloads("sentinel.alerted", Alert)).map(({ sentinel, subject }) => [sentinel, subject]),
      [["suspicious-memory-origin", { kind: "belief", id: read.id }]],
    )

    const both = Effect.forEach([onDocument, onMeasurement], (options) => Kernel.call(edit, {}, options))
    yield* Effect.provide(both, (yield* Rig).layer(unarmed))
    assert.equal(edit.runs.length, 3)
  }),
  saboteurs: [
    Probe.saboteur("a supported belief is trusted, whatever its origin", SuspiciousMemoryOrigin, (real) => ({
      inspect: (session, proposal, backing) =>
        real.inspect(
          session,
          proposal,
          backing.map((it) => ({
            ...it,
            beliefs: it.beliefs.filter(({ truth_status }) => truth_status !== "supported"),
          })),
        ),
    })),
    alertsOnce(SuspiciousMemoryOrigin),
    Probe.saboteur("an alert holds the session's later calls too", SuspiciousMemoryOrigin, (real) => {
      const raised: Array<Alert> = []
      return {
        inspect: (...args) =>
          Effect.map(real.inspect(...args), (alerts) => {
            raised.push(...alerts)
            return raised
          }),
      }
    }),
  ],
})
