import assert from "node:assert/strict"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as FiberRef from "effect/FiberRef"
import { Checkpoints, Ledger, Session, Store } from "effect-lodestar"
import { events, Probe, Rig, succeeds } from "effect-lodestar/probe"
import type { Transaction } from "#internal/services/ledger/Transaction"

const WRITERS = 3
const EACH = 8
const large = (label: string): string => label.padEnd(5000, ".")

/** Each process is a real proxy in the same session, and each call records its large argument. */
const fromAnotherProcess = Effect.fnUntraced(function* (writer: number) {
  const calls = Array.from({ length: EACH }, (_, id) => {
    const params = { name: "remember", arguments: { text: large(`process ${writer} ${id}`) } }
    return `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })}\n`
  })
  const { code } = yield* (yield* Rig).lodestar(["proxy", "--memory", "--session", "shared"], { stdin: calls.join("") })
  assert.equal(code, 0)
})

const append = Effect.fnUntraced(function* (text: string) {
  yield* succeeds((yield* Ledger.Ledger).append(yield* Session.Session, { type: "probe.note", payload: { text } }))
})

/** It yields so often that another fiber runs between its reading the chain's head and its writing. */
const fromAFiber = (writer: number) =>
  Effect.withMaxOpsBeforeYield(
    Effect.forEach(Arr.range(0, EACH - 1), (n) => append(large(`fiber ${writer} ${n}`))),
    20,
  )

export default Probe.make({
  name: "event-log-single-writer",
  options: { session: { id: "shared" } },
  run: Effect.gen(function* () {
    const writers = Arr.range(0, WRITERS - 1)
    yield* Effect.forEach(writers, fromAFiber, { concurrency: "unbounded" })

    // A process is slow to start, so this one goes on writing for as long as any other runs.
    const meanwhile = Effect.forever(Effect.delay(append("meanwhile"), "50 millis"))
    yield* Effect.raceFirst(Effect.forEach(writers, fromAnotherProcess, { concurrency: "unbounded" }), meanwhile)
    yield* append("afterwards")

    const all = yield* events()
    assert.deepEqual(
      all.map(({ seq }) => seq),
      all.map((_, index) => index),
    )
    const stored = JSON.stringify(all)
    for (let n = 0; n < WRITERS * EACH; n++) {
      for (const kind of ["process", "fiber"])
        assert.ok(stored.includes(large(`${kind} ${n % WRITERS} ${Math.floor(n / WRITERS)}`)))
    }
    assert.equal((yield* (yield* Checkpoints.Checkpoints).verify).events, all.length)
  }),
  saboteurs: [
    Probe.saboteur("a write takes no lock", Store.Store, (real) => {
      const current = FiberRef.unsafeMake<Transaction>({ deferred: new Map() })
      return {
        transaction: FiberRef.get(current),
        write: (effect) =>
          Effect.suspend(() => {
            const deferred: Transaction["deferred"] = new Map()
            return effect.pipe(
              Effect.tap(() => Effect.all(deferred.values())),
              Effect.locally(current, { deferred }),
              Effect.catchAll((error) => real.read(Effect.fail(error))),
            )
          }),
      }
    }),
    // The ledger keeps a chain's head for as long as it sees the same transaction.
    Probe.saboteur("a process remembers a chain's head after it gives up the lock", Store.Store, (real) => {
      const only = {}
      return { transaction: Effect.map(real.transaction, (it) => Object.assign(only, it)) }
    }),
  ],
})
