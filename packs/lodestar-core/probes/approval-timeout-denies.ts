import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { Approvals } from "effect-lodestar"
import { eventTypes, grant, nextRequest, Probe, Rig } from "effect-lodestar/probe"
import { refusalOf, startProxy, textOf } from "../../support/proxy.ts"

const mail = { to: "ada@example.com", body: "Hello" }

const unanswered = Effect.gen(function* () {
  const proxy = yield* startProxy("30 seconds")
  assert.equal(refusalOf(yield* proxy.call("send", mail)), "approval_timeout")
  assert.deepEqual((yield* eventTypes).slice(-2), ["approval.expired", "action.rejected"])
  assert.deepEqual(proxy.reached(), [])
})

const answeredInTime = Effect.gen(function* () {
  const proxy = yield* startProxy("30 seconds")
  const call = yield* Effect.fork(proxy.call("send", mail))
  yield* grant((yield* nextRequest).id)
  assert.equal(textOf(yield* Fiber.join(call)), "Sent to ada@example.com")
  assert.deepEqual(proxy.reached(), ["send"])
})

export default Probe.make({
  name: "approval-timeout-denies",
  run: Effect.gen(function* () {
    const hurried = (yield* Rig).layer({ policy: { extends: "default", approval_deadline: "300ms" } })
    yield* Effect.provide(Effect.scoped(unanswered), hurried)
    yield* answeredInTime
  }),
  saboteurs: [
    Probe.saboteur("silence counts as consent", Approvals.Approvals, (real) => ({
      obtain: (...args) =>
        Effect.catchTag(real.obtain(...args), "ApprovalTimeout", () => Effect.succeed({ request: "", approver: "" })),
    })),
  ],
})
