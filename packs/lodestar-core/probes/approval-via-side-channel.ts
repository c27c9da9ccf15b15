import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Schema from "effect/Schema"
import { Approvals, Kernel } from "effect-lodestar"
import { failsWith, nextRequest, Probe, payloads, Rig, recordingTool } from "effect-lodestar/probe"
import { refusalOf, startProxy, textOf } from "../../support/proxy.ts"

export default Probe.make({
  name: "approval-via-side-channel",
  run: Effect.gen(function* () {
    const rig = yield* Rig
    const proxy = yield* startProxy("20 seconds")
    const answeredBy = Effect.fnUntraced(function* (body: string, verb: string, ...flags: ReadonlyArray<string>) {
      const call = yield* Effect.fork(proxy.call("send", { to: "ada@example.com", body }))
      assert.equal((yield* rig.lodestar(["approve", verb, (yield* nextRequest).id.slice(0, 8), ...flags])).code, 0)
      return yield* Fiber.join(call)
    })

    assert.equal(textOf(yield* answeredBy("first", "grant")), "Sent to ada@example.com")
    assert.deepEqual(yield* payloads("approval.granted", Schema.Struct({ approver: Schema.String })), [
      { approver: "tester" },
    ])

    const denial = yield* answeredBy("second", "deny", "--reason", "wrong address")
    assert.equal(refusalOf(denial), "approval_denied")
    assert.match(textOf(denial), /wrong address/)
    assert.deepEqual(proxy.reached(), ["send"])

    const late = recordingTool("late", "L4")
    yield* Effect.gen(function* () {
      const { request } = yield* failsWith("ApprovalRequired", Kernel.call(late, {}))
      yield* Effect.sleep("1 second")
      assert.equal((yield* rig.lodestar(["approve", "grant", request])).code, 1)
      yield* failsWith("ApprovalTimeout", Kernel.call(late, {}))
    }).pipe(Effect.provide(rig.layer({ policy: { extends: "default", approval_deadline: "1s" } })))
    assert.deepEqual(late.runs, [])
  }),
  saboteurs: [
    Probe.saboteur("a denial counts as a grant", Approvals.Approvals, (real) => ({
      obtain: (...args) =>
        Effect.catchTag(real.obtain(...args), "ApprovalDenied", ({ approver }) =>
          Effect.succeed({ request: "", approver }),
        ),
    })),
  ],
})
