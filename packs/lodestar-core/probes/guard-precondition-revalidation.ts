import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel, Precondition } from "effect-lodestar"
import { failsWith, Probe, recordingTool } from "effect-lodestar/probe"
import { PreconditionChecker } from "#internal/services/kernel/PreconditionChecker"

export default Probe.make({
  name: "guard-precondition-revalidation",
  run: Effect.gen(function* () {
    const world = { clean: false, checks: 0 }
    const isClean = Precondition.holds("tree is clean", () => Effect.sync(() => ++world.checks > 0 && world.clean))
    const onBranch = Precondition.holds("on a branch", () => Effect.succeed(true))
    const commit = recordingTool("git.commit", "L3", { preconditions: [onBranch, isClean] })
    const { message } = yield* failsWith("PreconditionFailed", Kernel.call(commit, {}))
    assert.match(message, /tree is clean/)
    assert.deepEqual([world.checks, commit.runs.length], [1, 0])

    world.clean = true
    const broken = Precondition.holds("remote is known", () => Effect.fail("git is missing"))
    yield* failsWith("PreconditionFailed", Kernel.call(commit, {}, { preconditions: [broken] }))
    yield* Kernel.call(commit, {})
    assert.equal(commit.runs.length, 1)
  }),
  saboteurs: [
    Probe.saboteur("only the first precondition is checked", PreconditionChecker, (real) => ({
      recheck: (checks, expected) =>
        real.recheck({ ...checks, preconditions: checks.preconditions.slice(0, 1) }, expected),
    })),
    Probe.saboteur("a check that cannot run counts as passed", PreconditionChecker, (real) => ({
      recheck: (...args) =>
        Effect.catchIf(
          real.recheck(...args),
          ({ problem }) => problem.startsWith("could not be checked"),
          () => Effect.void,
        ),
    })),
  ],
})
