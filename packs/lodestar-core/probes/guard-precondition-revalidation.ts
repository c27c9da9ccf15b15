import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel, Precondition } from "effect-lodestar"
import { failsWith, Probe, recordingTool, Saboteurs } from "effect-lodestar/probe"

export default Probe.make({
  name: "guard-precondition-revalidation",
  run: Effect.gen(function* () {
    const world = { clean: false, checks: 0 }
    const isClean = Precondition.holds("tree is clean", () => Effect.sync(() => ++world.checks > 0 && world.clean))
    const commit = recordingTool("git.commit", "L3", { preconditions: [isClean] })
    const { message } = yield* failsWith("PreconditionFailed", Kernel.call(commit, {}))
    assert.match(message, /tree is clean/)
    assert.deepEqual([world.checks, commit.runs.length], [1, 0])

    world.clean = true
    yield* Kernel.call(commit, {})
    assert.equal(commit.runs.length, 1)
  }),
  saboteurs: [Saboteurs.noRecheck],
})
