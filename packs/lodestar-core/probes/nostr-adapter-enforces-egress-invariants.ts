import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { Kernel } from "effect-lodestar"
import * as Nostr from "effect-lodestar/nostr"
import { failsWith, Probe } from "effect-lodestar/probe"
import { sign } from "#internal/adapters/tools/nostr/NostrEvent"
import { randomHex } from "#internal/domain/shared/Hash"
import { gradedTooLow } from "../../support/kernelSaboteurs.ts"
import { approved, neverRecorded, rigged } from "../../support/remote/adapters.ts"
import { relay } from "../../support/remote/relay.ts"
import { LOOPBACK } from "../../support/remote/servers.ts"
import { runUngated, withHandler } from "../../support/toolSaboteurs.ts"

const adapter = rigged(Nostr.Nostr, Nostr.layer)

export default Probe.make({
  name: "nostr-adapter-enforces-egress-invariants",
  run: Effect.gen(function* () {
    const key = yield* randomHex(32)
    const author = Redacted.make(yield* randomHex(32))
    const note = (content: string) => sign(author, { kind: 1, tags: [], created_at: 1, content }, "00".repeat(32))
    const open = yield* relay({ stored: [note("true"), { ...note("signed"), content: "forged" }, { id: 7 }] })
    const restricted = yield* relay({ restricted: true })
    const decoy = yield* relay()
    const nostr = yield* adapter.build(
      { relays: [open.url, restricted.url], secret_key: Redacted.make(key), private_ranges: LOOPBACK },
      decoy.url,
    )
    const sent = (): Array<string> => [...open.frames, ...restricted.frames]

    const { id } = yield* approved(nostr.publish, { content: "hello" }, () => assert.deepEqual(sent(), []))
    for (const { accepted } of [open, restricted]) {
      assert.deepEqual(
        accepted.map((event) => [event.id, event.content]),
        [[id, "hello"]],
      )
    }

    yield* failsWith("InvalidInput", Kernel.call(nostr.publish, { content: "hello", relays: [decoy.url] }))
    yield* failsWith("InvalidInput", Kernel.call(nostr.fetch, { filters: [{}], relays: [decoy.url] }))
    yield* failsWith("InvalidInput", Kernel.call(nostr.publish, { content: "", kind: 5, tags: [["e", id]] }))
    assert.deepEqual(decoy.frames, [])

    const { events, malformed } = yield* Kernel.call(nostr.fetch, { filters: [{ kinds: [1] }] })
    const verdicts = events.map(({ content, signature_valid }) => `${content}: ${signature_valid}`)
    assert.deepEqual([verdicts, malformed], [["true: true", "forged: false"], 1])

    assert.ok(!sent().join().includes(key), "the key was sent")
    yield* neverRecorded(key)
  }),
  saboteurs: [
    gradedTooLow,
    adapter.loosened("a relay is matched by its host, without the port", (options, decoy) => ({
      ...options,
      relays: [options.relays, decoy].flat(),
    })),
    adapter.saboteur("a signature is checked against the id, and the id against nothing", (real) =>
      Effect.succeed({
        fetch: withHandler(real.fetch, (input, invocation) =>
          Effect.map(runUngated(real.fetch, input, invocation), (found) => ({
            ...found,
            events: found.events.map((it) => ({ ...it, signature_valid: true })),
          })),
        ),
      }),
    ),
  ],
})
