import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { type ApprovalRequest, ApprovalResolver, Approvals, Kernel, Override } from "effect-lodestar"
import { events, eventTypes, failsWith, Probe, Rig, recordingTool } from "effect-lodestar/probe"
import { Arbiter } from "#internal/services/sentinels/Arbiter"
import { allowRuleOutranksSignals } from "../../support/kernelSaboteurs.ts"

const resolving = (choice: ApprovalRequest.Choice) =>
  ApprovalResolver.layer({ name: "desk", resolve: () => Effect.succeed(choice) })

const alarmed = Override.make(Arbiter, () => ({
  review: () => Effect.succeed([{ source: "sentinel", verdict: "hold", message: "a sentinel is alarmed" }]),
}))

export default Probe.make({
  name: "guard-hold-resolves-via-resolver",
  run: Effect.gen(function* () {
    const rig = yield* Rig
    const push = recordingTool("git.push", "L4")

    yield* Effect.provide(Kernel.call(push, { n: 1 }), rig.layer({ resolver: resolving({ kind: "granted" }) }))
    const milestones = ["approval.requested", "approval.granted", "action.approved", "action.completed"]
    assert.deepEqual(
      (yield* eventTypes).filter((type) => milestones.includes(type)),
      milestones,
    )

    const denying = rig.layer({ resolver: resolving({ kind: "denied", reason: "not today" }) })
    const denial = yield* failsWith("ApprovalDenied", Effect.provide(Kernel.call(push, { n: 2 }), denying))
    assert.match(denial.message, /not today/)
    assert.equal((yield* events("approval.denied")).length, 1)

    const unanswered = yield* failsWith("ApprovalRequired", Kernel.call(push, { n: 3 }))
    assert.match(unanswered.message, /lodestar approve/)
    assert.deepEqual(push.runs, [{ n: 1 }])

    const edit = recordingTool("edit", "L3")
    yield* Effect.provide(
      Kernel.call(edit, {}),
      rig.layer({ resolver: resolving({ kind: "granted" }), overrides: [alarmed] }),
    )
    assert.deepEqual([edit.runs.length, (yield* events("approval.granted")).length], [1, 2])
  }),
  saboteurs: [
    Probe.saboteur("with no resolver to object, a hold is released", Approvals.Approvals, (real) => ({
      obtain: (...args) =>
        Effect.catchTag(real.obtain(...args), "ApprovalRequired", ({ request }) =>
          Effect.succeed({ request, approver: "" }),
        ),
    })),
    allowRuleOutranksSignals,
  ],
})
