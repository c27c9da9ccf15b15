import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Kernel, Precondition, Session, Tool } from "effect-lodestar"
import { eventTypes, failsWith, Probe, payloads, recordingTool } from "effect-lodestar/probe"
import { Action, Observation } from "#internal/domain/kernel/Action"
import { Admission } from "#internal/services/kernel/Admission"
import { Proposals } from "#internal/services/kernel/Proposals"

const strict = {
  level: "L3",
  blast_radius: "external",
  reversibility: "irreversible",
  sensitivity: "confidential",
} as const
const lax = { level: "L0", blast_radius: "self", reversibility: "reversible", sensitivity: "public" } as const

const cannotBeSoftened = Effect.gen(function* () {
  const never = Precondition.holds("never", () => Effect.succeed(false))
  const tool = recordingTool("wipe", "L3", { ...strict, preconditions: [never] })
  yield* failsWith("PreconditionFailed", Kernel.call(tool, {}, { contract: lax, preconditions: [] }))
  assert.deepEqual((yield* payloads("action.proposed", Action)).at(-1)?.contract, strict)
  assert.equal((yield* eventTypes).at(-1), "action.rejected")
  yield* failsWith("ApprovalRequired", Kernel.call(recordingTool("note", "L0"), {}, { contract: { level: "L4" } }))
})

const secrecyReachesTheObservation = Effect.gen(function* () {
  const look = recordingTool("look", "L0")
  yield* Kernel.call(look, {})
  yield* Kernel.call(look, {}, { contract: { sensitivity: "secret" } })
  yield* Session.named("secret-session", { sensitivity: "secret" })(Kernel.call(look, {}))
  const sensitivities = (yield* payloads("observation.recorded", Observation)).map((it) => it.sensitivity)
  assert.deepEqual(sensitivities.sort(), ["internal", "secret", "secret"])
})

const decodedOnceAndNeverMixed = Effect.gen(function* () {
  const Incremented = Schema.transform(Schema.Number, Schema.Number, { decode: (n) => n + 1, encode: (n) => n - 1 })
  const slow = Tool.make({
    name: "slow",
    level: "L0",
    input: Incremented,
    output: Schema.Number,
    run: (n) => Effect.as(Effect.sleep(30 - 5 * n), n),
  })
  const results = yield* Effect.forEach([0, 1, 2, 3], (n) => Kernel.call(slow, n), { concurrency: "unbounded" })
  assert.deepEqual(results, [1, 2, 3, 4])
})

export default Probe.make({
  name: "guard-contract-invariants",
  run: Effect.all([cannotBeSoftened, secrecyReachesTheObservation, decodedOnceAndNeverMixed]),
  saboteurs: [
    Probe.saboteur("the caller's preconditions replace the tool's", Admission, (real) => ({
      clear: (session, tool, raw, options) =>
        real.clear(session, options.preconditions ? { ...tool, preconditions: [] } : tool, raw, options),
    })),
    Probe.saboteur("the caller's terms replace the tool's", Proposals, (real) => ({
      propose: (session, tool, call, options) =>
        real.propose(
          session,
          { ...tool, grade: { level: options.contract?.level ?? tool.grade.level } },
          call,
          options,
        ),
    })),
  ],
})
