import { describe, expect, it } from "@effect/vitest"
import { Clock, Deferred, Duration, Effect, Fiber, Schema } from "effect"
import { ApprovalRequests, Checkpoints, Kernel, StandingGrants, Tool } from "effect-lodestar"
import { events, failsWith, fate, grant, Rig, recordingTool } from "effect-lodestar/probe"
import * as Views from "../../src/layers/Views.ts"
import { Stories } from "../../src/services/story/Stories.ts"
import { stores } from "../support/postgres.ts"

const HELD = expect.stringMatching(/^held/)
const NOON = Date.parse("2030-06-01T12:00:00Z")
const send = recordingTool("send", "L4", { targets: ["to"] })
const post = recordingTool("post", "L4")
const read = recordingTool("read", "L0")
const POLICY = { extends: "default", standing_grants: [{ tool: "post", max_uses: 99, expires: "2030-06-01T13:00Z" }] }

/** As a machine's clock does, it tells another time once it is set, while timers run on undisturbed. */
const settableClock = () => {
  const real = Clock.make()
  let offset = NOON - Date.now()
  const unsafeCurrentTimeMillis = () => Date.now() + offset
  const clock = Object.create(real, {
    unsafeCurrentTimeMillis: { value: unsafeCurrentTimeMillis },
    currentTimeMillis: { value: Effect.sync(unsafeCurrentTimeMillis) },
  })
  const move = (sign) => (span) =>
    Effect.sync(() => {
      offset += sign * Duration.toMillis(span)
    })
  return { clock, on: move(1), back: move(-1) }
}

const hold = (input) => Effect.map(failsWith("ApprovalRequired", Kernel.call(send, input)), ({ request }) => request)

const grantForAnHour = Effect.fnUntraced(function* (to, n = 0) {
  const request = yield* (yield* ApprovalRequests.ApprovalRequests).find(yield* hold({ to, n }))
  const bounds = { lasting: "1 hour", maxUses: 99 }
  yield* (yield* StandingGrants.StandingGrants).issue(request, (yield* Rig).approver, bounds)
})

const startWaiting = Effect.fnUntraced(function* (wait) {
  const held = yield* Deferred.make()
  const call = Kernel.call(send, {}, { wait, onHold: (request) => Deferred.succeed(held, request) })
  const fiber = yield* Effect.fork(Effect.flip(call))
  return { fiber, request: yield* held }
})

for (const { name, skip, world } of stores) {
  const test = (title, body, policy = {}) =>
    it.live(title, () => {
      const { clock, ...hands } = settableClock()
      return Effect.gen(() => body(hands)).pipe(
        Effect.provide(world({ policy: { ...POLICY, ...policy } })),
        Effect.withClock(clock),
      )
    })

  describe.skipIf(skip)(`${name}: when the clock is set back`, () => {
    test("a grant whose deadline the session has outlived stays dead, and a new one works", function* ({ on, back }) {
      yield* grant(yield* hold({}))
      const unanswered = yield* hold({ n: 2 })
      yield* on("61 minutes")
      yield* Kernel.call(read, {})
      yield* back("30 minutes")
      expect(yield* (yield* ApprovalRequests.ApprovalRequests).pending).toEqual([])
      yield* failsWith("NotFound", grant(unanswered))
      expect((yield* failsWith("ApprovalTimeout", Kernel.call(send, {}))).message).toContain("clock was set back")
      yield* grant(yield* hold({}))
      expect(yield* fate(send, {})).toBe("ran")
    })

    test("a grant gains no time from a large step, and loses nothing by a small one", function* ({ back }) {
      yield* grant(yield* hold({ n: 1 }))
      yield* grant(yield* hold({ n: 2 }))
      yield* back("1 minute")
      expect(yield* fate(send, { n: 1 })).toBe("ran")
      yield* back("365 days")
      expect((yield* failsWith("ApprovalTimeout", Kernel.call(send, { n: 2 }))).message).toContain("clock was set back")
      yield* grant(yield* hold({ n: 2 }))
      expect(yield* fate(send, { n: 2 })).toBe("ran")
    })

    test("standing grants that a held call has outlived stay dead", function* ({ on, back }) {
      yield* grantForAnHour("ada@example.com")
      const both = Effect.all([fate(send, { to: "ada@example.com", n: 1 }), fate(post, {})])
      expect(yield* both).toEqual(["ran", "ran"])
      yield* on("61 minutes")
      yield* hold({})
      yield* back("30 minutes")
      expect(yield* both).toEqual([HELD, HELD])
      yield* grantForAnHour("ada@example.com", 2)
      expect(yield* both).toEqual(["ran", HELD])
    })

    test("an approver's standing grant does not count before it was made", function* ({ on, back }) {
      yield* grantForAnHour("ada@example.com")
      yield* back("1 day")
      expect(yield* fate(send, { to: "ada@example.com", n: 1 })).toEqual(HELD)
      yield* on("1 day")
      expect(yield* fate(send, { to: "ada@example.com", n: 2 })).toBe("ran")
    })

    test("a call waits no longer than it meant to", function* ({ back }) {
      const { fiber } = yield* startWaiting("1 second")
      yield* back("4 minutes")
      expect((yield* Fiber.join(fiber))._tag).toBe("ApprovalRequired")
    })

    test(
      "a request that a call waits for expires on time",
      function* ({ back }) {
        const { fiber, request } = yield* startWaiting("1 hour")
        yield* back("4 minutes")
        expect((yield* Fiber.join(fiber))._tag).toBe("ApprovalTimeout")
        yield* failsWith("NotFound", grant(request.id))
      },
      { approval_deadline: "3s" },
    )

    test("in the middle of a call, the record keeps its order and verifies", function* ({ back }) {
      const checkpoints = yield* Checkpoints.Checkpoints
      yield* Kernel.call(read, {})
      yield* checkpoints.make
      const run = () => Effect.as(back("1 day"), 1)
      yield* Kernel.call(
        Tool.make({ name: "slow", level: "L0", input: Schema.Unknown, output: Schema.Number, run }),
        {},
      )
      yield* checkpoints.make
      expect(yield* checkpoints.verify).toMatchObject({ unsigned: 0 })
      const report = Effect.flatMap(Stories, (stories) => stories.report())
      expect(yield* Effect.provide(report, Views.layer("secret"))).toMatchObject({
        calls: 2,
        attention: { unknown: { items: [] } },
      })
      for (const { payload } of yield* events("action.completed")) expect(payload.duration_ms).toBeGreaterThanOrEqual(0)
    })
  })
}

it.live("a clock that was far ahead for a while spoils no later grant", () => {
  const { clock, on, back } = settableClock()
  return Effect.gen(function* () {
    yield* on("3650 days")
    yield* hold({ n: 1 })
    yield* back("3650 days")
    yield* grant(yield* hold({ n: 2 }))
    yield* grantForAnHour("ada@example.com")
    expect([yield* fate(send, { n: 2 }), yield* fate(send, { to: "ada@example.com", n: 3 })]).toEqual(["ran", "ran"])
  }).pipe(Effect.provide(stores[0].world()), Effect.withClock(clock))
})
