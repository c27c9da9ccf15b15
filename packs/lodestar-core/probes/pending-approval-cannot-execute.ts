import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Schema from "effect/Schema"
import { ApprovalRequest, ApprovalRequests, Approvals, Kernel } from "effect-lodestar"
import { failsWith, grant, Probe, payloads, Rig, recordingTool } from "effect-lodestar/probe"

export default Probe.make({
  name: "pending-approval-cannot-execute",
  run: Effect.gen(function* () {
    const kernel = yield* Kernel.Kernel
    const requests = yield* ApprovalRequests.ApprovalRequests
    const { approver } = yield* Rig
    const pay = recordingTool("pay", "L4")

    const held = yield* failsWith("ApprovalRequired", Kernel.call(pay, { amount: 1 }))
    yield* failsWith("WrongPhase", kernel.conclude(pay.definition, held.action, Exit.succeed({})))
    const unheld = yield* kernel.admit(recordingTool("look", "L0").definition, {})
    yield* failsWith("NotFound", grant(unheld.id))

    const other = yield* failsWith("ApprovalRequired", Kernel.call(pay, { amount: 2 }))
    const forOther = ApprovalRequest.sign(approver, yield* requests.find(other.request), { kind: "granted" }, "now")
    yield* failsWith("NotAuthorized", requests.answer(yield* requests.find(held.request), forOther))
    yield* failsWith("ApprovalRequired", Kernel.call(pay, { amount: 1 }))
    assert.deepEqual(pay.runs, [])

    yield* grant(held.request)
    yield* failsWith("ApprovalRequired", Kernel.call(pay, { amount: 2 }))
    yield* Kernel.call(pay, { amount: 1 })
    yield* failsWith("ApprovalRequired", Kernel.call(pay, { amount: 1 }))
    assert.deepEqual(pay.runs, [{ amount: 1 }])
    assert.deepEqual(yield* payloads("approval.granted", Schema.Struct({ approver: Schema.String })), [
      { approver: "tester" },
    ])
  }),
  saboteurs: [
    Probe.saboteur("a request's terms leave out the arguments", Approvals.Approvals, (real) => ({
      obtain: (session, hold, options) => real.obtain(session, { ...hold, arguments: null, input_digest: "" }, options),
    })),
    Probe.saboteur("a grant is not spent by the call that it releases", Approvals.Approvals, (real) => {
      const grants = new Map<string, Approvals.Granted>()
      return {
        obtain: (session, hold, options) =>
          Effect.orElse(Effect.fromNullable(grants.get(hold.input_digest)), () =>
            Effect.tap(real.obtain(session, hold, options), (granted) => grants.set(hold.input_digest, granted)),
          ),
      }
    }),
  ],
})
