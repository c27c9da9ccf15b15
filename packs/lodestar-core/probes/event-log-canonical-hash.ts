import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Ledger, Session } from "effect-lodestar"
import { events, Probe } from "effect-lodestar/probe"
import { eventHash, payloadHash } from "#internal/domain/ledger/Event"
import { digest } from "#internal/domain/shared/Hash"

const untidy = { z: undefined, list: [1, undefined, { b: 2, a: undefined }], text: "\u0000\ud800", a: 1e21 }

export default Probe.make({
  name: "event-log-canonical-hash",
  run: Effect.gen(function* () {
    assert.equal(digest(untidy), digest(JSON.parse(JSON.stringify(untidy))))
    assert.notEqual(digest(untidy), digest({ ...untidy, z: null }))

    yield* (yield* Ledger.Ledger).append(yield* Session.Session, { type: "probe.note", payload: untidy })
    const [event] = yield* events()
    assert.ok(event !== undefined)
    assert.equal(payloadHash(event.salt, event.payload), event.payload_hash)
    assert.equal(payloadHash(event.salt, untidy), event.payload_hash)
    assert.equal(eventHash(event), event.hash)
  }),
  saboteurs: [
    Probe.saboteur("undefined properties are stored as null", Ledger.Ledger, (real) => ({
      append: (author, entry) =>
        real.append(author, {
          ...entry,
          payload: JSON.parse(JSON.stringify(entry.payload, (_, value) => value ?? null)),
        }),
    })),
  ],
})
