import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { Kernel, Precondition } from "effect-lodestar"
import { events, failsWith, grant, nextRequest, Probe, recordingTool } from "effect-lodestar/probe"
import { PreconditionChecker } from "#internal/services/kernel/PreconditionChecker"

export default Probe.make({
  name: "granted-approval-still-revalidates-preconditions",
  run: Effect.gen(function* () {
    const world = { funded: true, checks: 0 }
    const isFunded = Precondition.holds("account is funded", () =>
      Effect.sync(() => ++world.checks > 0 && world.funded),
    )
    const pay = recordingTool("pay", "L4", { preconditions: [isFunded] })
    const grantedWhile = Effect.fnUntraced(function* (funded: boolean) {
      const call = yield* Effect.fork(Kernel.call(pay, {}, { wait: "30 seconds" }))
      const request = yield* nextRequest
      world.funded = funded
      yield* grant(request.id)
      return yield* Fiber.join(call)
    })

    yield* failsWith("PreconditionFailed", grantedWhile(false))
    assert.deepEqual([world.checks, pay.runs.length], [1, 0])
    assert.match(JSON.stringify(yield* events("action.rejected")), /account is funded/)

    yield* grantedWhile(true)
    assert.equal(pay.runs.length, 1)
  }),
  saboteurs: [
    Probe.saboteur("preconditions are checked before the wait, and not after it", PreconditionChecker, (real) => ({
      expect: (checks) => Effect.tap(real.expect(checks), (expected) => real.recheck(checks, expected)),
      recheck: () => Effect.void,
    })),
  ],
})
