import { expect } from "@effect/vitest"
import { Array as Arr, Effect, Exit } from "effect"
import { Kernel } from "effect-lodestar"
import { events, failsWith, grant, recordingTool } from "effect-lodestar/probe"
import { CALL_TYPES, canMove, phaseAfter } from "../../src/domain/kernel/CallEvent.ts"
import { scenario } from "../support/scenario.ts"

scenario("every way through the kernel records only moves that the state machine allows", function* () {
  const kernel = yield* Kernel.Kernel
  const held = recordingTool("send", "L4")
  yield* Kernel.call(recordingTool("look", "L0"), {})
  yield* failsWith("InvalidInput", Kernel.call(held, "not an object"))
  yield* failsWith("PolicyDenied", Kernel.call(recordingTool("wipe", "L5"), {}))
  yield* grant((yield* failsWith("ApprovalRequired", Kernel.call(held, {}))).request)
  yield* Kernel.call(held, {})
  yield* Effect.timeoutOption(Kernel.call(held, { n: 1 }, { wait: "1 minute" }), "300 millis")
  const asked = yield* kernel.admit(held.definition, { n: 2 }, { ask: true })
  yield* kernel.conclude(held.definition, asked.id, Exit.fail("it broke"))

  const recorded = (yield* events()).filter(({ type }) => CALL_TYPES.includes(type))
  const calls = Object.values(Arr.groupBy(recorded, ({ subject }) => `call ${subject}`))
  for (const own of calls) {
    own.forEach((event, at) =>
      expect(canMove(phaseAfter(own.slice(0, at)), phaseAfter([event])), event.type).toBe(true),
    )
  }
  const last = ["completed", "rejected", "rejected", "pending_approval", "completed", "cancelled", "failed"]
  expect(calls.map(phaseAfter)).toEqual(last)
})

scenario("a call that is still held cannot be concluded", function* () {
  const { definition } = recordingTool("send", "L4")
  const kernel = yield* Kernel.Kernel
  const { action } = yield* failsWith("ApprovalRequired", kernel.admit(definition, {}))
  const { phase } = yield* failsWith("WrongPhase", kernel.conclude(definition, action, Exit.succeed({})))
  expect(phase).toBe("pending_approval")
})
