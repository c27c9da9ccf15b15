import { readFileSync } from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { bech32 } from "@scure/base"
import { Effect, Fiber, Redacted } from "effect"
import { Kernel } from "effect-lodestar"
import * as Nostr from "effect-lodestar/nostr"
import { nsecEncode } from "nostr-tools/nip19"
import { finalizeEvent, generateSecretKey, getPublicKey, verifyEvent } from "nostr-tools/pure"
import { WebSocketServer } from "ws"
import * as NostrEvent from "#internal/adapters/tools/nostr/NostrEvent"
import { relay } from "../../packs/support/remote/relay.ts"
import { LOOPBACK, listen, webServer } from "../../packs/support/remote/servers.ts"
import { badSettings, build, callFails, scenario, until } from "../support/remote.ts"

const secret = generateSecretKey()
const nsec = nsecEncode(secret)
const hex = Buffer.from(secret).toString("hex")
const stranger = generateSecretKey()
const note = (content, more = {}) =>
  JSON.parse(JSON.stringify(finalizeEvent({ kind: 1, tags: [], created_at: 100, content, ...more }, stranger)))
const adapter = (relays, more = {}) =>
  build(Nostr.Nostr, Nostr.layer({ relays, secret_key: Redacted.make(nsec), private_ranges: LOOPBACK, ...more }))
const everything = { filters: [{}] }

/** A relay that does whatever `answer` does with each frame. */
const scripted = Effect.fnUntraced(function* (answer) {
  const server = createServer()
  new WebSocketServer({ server }).on("connection", (socket) =>
    socket.on("message", (data) => answer(JSON.parse(data), (...frame) => socket.send(JSON.stringify(frame)), socket)),
  )
  return `ws://127.0.0.1:${yield* listen(server)}`
})

const vectors = process.env.LODESTAR_TEST_VECTORS
it.skipIf(!vectors)("signs and verifies as BIP-340's vectors say", () => {
  const rows = readFileSync(join(vectors, "bip340.csv"), "utf8").toLowerCase().trim().split(/\r?\n/).slice(1)
  expect(rows.length).toBeGreaterThan(14)
  for (const [index, key, pubkey, auxiliary, digest, signature, valid] of rows.map((row) => row.split(","))) {
    expect([index, NostrEvent.verifyDigest(pubkey, digest, signature)]).toEqual([index, valid === "true"])
    if (key === "") continue
    expect(NostrEvent.publicKey(Redacted.make(key))).toBe(pubkey)
    expect(NostrEvent.signDigest(Redacted.make(key), digest, auxiliary)).toBe(signature)
  }
})

describe("publishing", () => {
  scenario("makes events and proofs that nostr-tools accepts, and signs in only where it must", function* () {
    const [open, restricted] = yield* Effect.all(
      [false, true].map((restricted) => relay({ restricted, verify: verifyEvent })),
    )
    const { publish } = yield* adapter([open.url, restricted.url], { kinds: [1, 7] })
    const draft = { content: 'a\n"b"\\ \t\u0001 é 🌍 \u2028', kind: 7, tags: [["t", "ü"]] }
    const { relays } = yield* Kernel.call(publish, draft)
    expect(relays.map(({ status }) => status)).toEqual(["accepted", "accepted"])
    expect(restricted.accepted).toMatchObject([{ ...draft, pubkey: getPublicKey(secret) }])
    expect([open.frames.length, restricted.frames.length]).toEqual([1, 3])
    yield* Kernel.call(publish, { content: "one", relays: [`${open.url}/`] })
    expect([open.accepted.length, restricted.accepted.length]).toEqual([2, 1])
  })

  scenario("waits for a challenge that comes after the refusal, and tries once", function* () {
    const seen = []
    const url = yield* scripted(([type, event], send) => {
      seen.push(type)
      send("OK", event.id, type === "AUTH", type === "AUTH" ? "" : "auth-required: still")
      send("AUTH", "late")
    })
    yield* callFails("AdapterFailed", "auth-required: still", (yield* adapter(url)).publish, { content: "x" })
    expect(seen).toEqual(["EVENT", "AUTH", "EVENT"])
  })

  scenario("reports each relay, and completes only if one accepted", function* () {
    const good = (yield* relay()).url
    const refusing = yield* scripted(([, { id }], send) => send("OK", id, false, `blocked: ${hex}`))
    const confused = yield* scripted((_, send) => send("OK", "another id", true, ""))
    const elsewhere = yield* relay()
    const moved = (yield* webServer((_, response) =>
      response.writeHead(302, { location: elsewhere.url }).end(),
    )).url.replace("http", "ws")
    const { publish } = yield* adapter([good, refusing, confused, moved], { timeout: "2s" })
    const { relays } = yield* Kernel.call(publish, { content: "x" })
    expect(relays.map(({ status }) => status)).toEqual(["accepted", "failed", "unknown", "failed"])
    yield* callFails("AdapterFailed", "blocked: [redacted]", publish, { content: "x", relays: [refusing, moved] })
    yield* callFails("OutcomeUnknown", "look for the event", publish, { content: "x", relays: [refusing, confused] })
    expect(elsewhere.frames).toEqual([])
  })

  scenario("refuses the key itself, an oversized note, a private address, and work without a key", function* () {
    const { url, frames } = yield* relay()
    const { publish } = yield* adapter(url)
    for (const content of [nsec, hex.toUpperCase()])
      yield* callFails("InvalidInput", "contains the secret key", publish, { content })
    yield* callFails("InvalidInput", "at most", publish, { content: "é".repeat(140_000) })
    yield* callFails("AdapterFailed", "private_ranges", (yield* adapter(url, { private_ranges: [] })).publish, {
      content: "x",
    })
    const reader = yield* adapter(url, { secret_key: undefined })
    yield* callFails("InvalidInput", "no secret_key", reader.publish, { content: "x" })
    expect([reader.tools, frames]).toEqual([[reader.fetch], []])
  })

  scenario("refuses a damaged key, and the kind that signs in", function* () {
    const relays = "wss://relay.test"
    const otherPrefix = bech32.encodeFromBytes("nsec1x", secret)
    for (const key of [
      nsec.slice(0, -1) + (nsec.endsWith("q") ? "p" : "q"),
      otherPrefix,
      hex.slice(1),
      "0".repeat(64),
    ]) {
      yield* badSettings("secret_key is not", Nostr.layer({ relays, secret_key: Redacted.make(key) }))
    }
    yield* badSettings("sign in as you", Nostr.layer({ relays, kinds: [1, 22242] }))
  })
})

describe("fetching", () => {
  scenario("believes nostr-tools' events, and lets no forgery displace one", function* () {
    const [older, newer] = [note("older 🌍\n"), note(`newer ${nsec}`, { created_at: 200 })]
    const liar = yield* relay({
      stored: [
        { ...older, content: "altered" },
        { ...note("resigned", { created_at: 999 }), sig: older.sig },
      ],
    })
    const honest = yield* relay({ stored: [older, newer], restricted: true })
    const { events, truncated } = yield* Kernel.call((yield* adapter([liar.url, honest.url])).fetch, everything)
    expect(events.map(({ content, signature_valid }) => [content, signature_valid])).toEqual([
      ["newer [redacted]", true],
      ["older 🌍\n", true],
      ["resigned", false],
    ])
    expect(truncated).toBe(false)
  })

  scenario("drops what no filter asked for", function* () {
    const tags = [["t", "news"]]
    const wanted = note("wanted", { tags })
    const others = [
      note("untagged"),
      note("kind", { tags, kind: 2 }),
      note("early", { tags, created_at: 1 }),
      note("late", { tags, created_at: 999 }),
      { ...wanted, pubkey: getPublicKey(secret) },
    ]
    const { url, frames } = yield* relay({ stored: [wanted, ...others] })
    const { fetch } = yield* adapter(url)
    const filter = { authors: [wanted.pubkey], kinds: [1], since: 50, until: 150 }
    expect(yield* Kernel.call(fetch, { filters: [{ ...filter, tags: { t: ["news"] } }] })).toMatchObject({
      events: [wanted],
      unrequested: 5,
    })
    expect(JSON.parse(frames[0])[2]).toEqual({ ...filter, "#t": ["news"], limit: 201 })
    for (const filters of [
      Array(17).fill({}),
      [{ kinds: Array(65).fill(1) }],
      [{ ids: ["xyz"] }],
      [{ search: "x" }],
      [{ tags: { long: ["x"] } }],
    ]) {
      yield* callFails("InvalidInput", "", fetch, { filters })
    }
  })

  scenario("stops at each limit, and says so", function* () {
    const three = (yield* relay({ stored: ["a", "b", "c"].map((content) => note(content)) })).url
    const limited = (url, more) => Effect.flatMap(adapter(url, more), ({ fetch }) => Kernel.call(fetch, everything))
    expect(yield* limited(three, { max_events: 2 })).toMatchObject({ events: { length: 2 }, truncated: true })
    expect(yield* limited(three, { max_events: 3 })).toMatchObject({ events: { length: 3 }, truncated: false })
    expect(yield* limited(three, { max_bytes: 700 })).toMatchObject({ events: { length: 1 }, truncated: true })
    const huge = (yield* relay({ stored: [note("x".repeat(300_000))] })).url
    yield* callFails("AdapterFailed", "Max payload", (yield* adapter(huge)).fetch, everything)
    const closed = (yield* relay({ restricted: true })).url
    yield* callFails(
      "AdapterFailed",
      "members only",
      (yield* adapter(closed, { secret_key: undefined })).fetch,
      everything,
    )
  })

  scenario("hangs up when it is interrupted", function* () {
    const states = []
    const url = yield* scripted(
      (_frame, _send, socket) => states.push("asked") && socket.on("close", () => states.push("closed")),
    )
    const call = yield* Effect.fork(Kernel.call((yield* adapter(url, { timeout: "1m" })).fetch, everything))
    yield* until(() => states.includes("asked"))
    yield* Fiber.interrupt(call)
    yield* until(() => states.includes("closed"))
  })
})
