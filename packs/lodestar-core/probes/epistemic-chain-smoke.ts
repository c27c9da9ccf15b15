import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Kernel, Tool } from "effect-lodestar"
import { Probe, payloads } from "effect-lodestar/probe"
import * as Memory from "#internal/adapters/tools/memory/Memory"
import { Observation } from "#internal/domain/kernel/Action"
import { Belief } from "#internal/domain/memory/Belief"
import { Cognition } from "#internal/services/memory/Cognition"

const status = Tool.make({
  name: "git.status",
  level: "L0",
  input: Schema.Struct({}),
  output: Schema.Struct({ branch: Schema.String, dirty: Schema.Int, ahead_behind: Schema.Array(Schema.Int) }),
  extract: (output) =>
    Object.entries(output).map(([relation, object]) => ({
      statement: `The repository's ${relation} is ${object}`,
      predicate: { subject: "repository", relation, object },
      quality: "direct_observation",
    })),
  run: () => Effect.succeed({ branch: "main", dirty: 2, ahead_behind: [1, 0] }),
})

export default Probe.make({
  name: "epistemic-chain-smoke",
  run: Effect.gen(function* () {
    assert.equal(yield* Memory.state("repository", "branch"), undefined)
    yield* Kernel.call(status, {})

    const [observation] = yield* payloads("observation.recorded", Observation)
    const adopted = yield* payloads("belief.adopted", Belief)
    assert.deepEqual(
      adopted.map(({ kind }) => kind),
      ["call", "measurement", "measurement", "measurement"],
    )
    for (const belief of adopted) {
      assert.deepEqual([belief.truth_status, belief.retrieval_status], ["supported", "restricted"])
      assert.deepEqual(
        belief.evidence.map((item) => item.observation),
        [observation?.id],
      )
    }
    assert.equal(yield* Memory.state("repository", "branch"), "main")
  }),
  saboteurs: [
    Probe.saboteur("evidence cites the call's id in place of the observation's", Cognition, (real) => ({
      ingest: (session, action, observation, extract) =>
        real.ingest(session, action, { ...observation, id: action.id }, extract),
    })),
  ],
})
