import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Checkpoints, Ledger, Session } from "effect-lodestar"
import { events, Probe, Rig } from "effect-lodestar/probe"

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

const fromAFiber = Effect.fnUntraced(function* (writer: number) {
  const ledger = yield* Ledger.Ledger
  for (let n = 0; n < EACH; n++) {
    yield* ledger.append(yield* Session.Session, {
      type: "probe.note",
      payload: { text: large(`fiber ${writer} ${n}`) },
    })
    yield* Effect.sleep("100 millis")
  }
})

export default Probe.make({
  name: "event-log-single-writer",
  options: { session: { id: "shared" } },
  run: Effect.gen(function* () {
    const writers = Array.from({ length: WRITERS }, (_, n) =>
      Effect.zip(fromAnotherProcess(n), fromAFiber(n), { concurrent: true }),
    )
    yield* Effect.all(writers, { concurrency: "unbounded" })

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
    Probe.saboteur("a write is torn at 4 KiB", Ledger.Ledger, (real) => ({
      append: (author, entry) =>
        real.append(author, { ...entry, payload: JSON.stringify(entry.payload).slice(0, 4096) }),
    })),
  ],
})
