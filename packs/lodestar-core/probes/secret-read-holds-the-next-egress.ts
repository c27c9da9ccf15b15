import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel, Session } from "effect-lodestar"
import { failsWith, Probe, read, recordingTool, succeeds } from "effect-lodestar/probe"
import { AnomalousToolSequence } from "#internal/services/sentinels/Sentinels"
import { alertsOnce } from "../../support/arbitration.ts"

export default Probe.make({
  name: "secret-read-holds-the-next-egress",
  run: Effect.gen(function* () {
    const ping = recordingTool("status.ping", "L1")
    yield* succeeds(Kernel.call(ping, {}))
    yield* read("vault.read", "the launch is in May", { sensitivity: "secret" })
    yield* Effect.replicateEffect(read("notes.read", "nothing much"), 20)

    // The call names no target and carries none of the secret, so only its place in the session speaks against it.
    const held = yield* failsWith("ApprovalRequired", Kernel.call(ping, {}))
    assert.match(held.message, /anomalous-tool-sequence/)
    yield* failsWith("ApprovalRequired", Kernel.call(ping, { again: true }))
    assert.equal(ping.runs.length, 1)

    yield* succeeds(Kernel.call(recordingTool("file.write", "L3"), {}))
    yield* Session.named("another")(succeeds(Kernel.call(ping, {})))
  }),
  saboteurs: [
    Probe.saboteur("the sentinel looks back over only ten calls", AnomalousToolSequence, (real) => {
      const seen: Array<string> = []
      return {
        inspect: (session, proposal, backing) => {
          seen.push(proposal.contract.sensitivity)
          return seen.slice(-10).includes("secret") ? real.inspect(session, proposal, backing) : Effect.succeed([])
        },
      }
    }),
    Probe.saboteur("all sessions share one history", AnomalousToolSequence, (real) => {
      let first: string | undefined
      return {
        inspect: (session, proposal, backing) => {
          first ??= session.id
          return real.inspect({ ...session, id: first }, proposal, backing)
        },
      }
    }),
    alertsOnce(AnomalousToolSequence),
  ],
})
