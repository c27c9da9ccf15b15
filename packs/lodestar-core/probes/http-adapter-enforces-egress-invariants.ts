import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { Kernel } from "effect-lodestar"
import * as Http from "effect-lodestar/http"
import { failsWith, Probe } from "effect-lodestar/probe"
import { gradedTooLow } from "../../support/kernelSaboteurs.ts"
import { approved, neverRecorded, rigged } from "../../support/remote/adapters.ts"
import { LOOPBACK, webServer } from "../../support/remote/servers.ts"
import { runUngated, withHandler } from "../../support/toolSaboteurs.ts"

const TOKEN = "quartz-lantern-meadow-4471"
const CAP = 200
const adapter = rigged(Http.Http, Http.layer)

export default Probe.make({
  name: "http-adapter-enforces-egress-invariants",
  run: Effect.gen(function* () {
    const decoy = yield* webServer((_request, response) => response.end("decoy"))
    const mirror = yield* webServer((_request, response) => response.end("mirror"))
    const api = yield* webServer(({ path }, response) => {
      if (path === "/away") response.writeHead(302, { location: decoy.url })
      if (path === "/mirror") response.writeHead(302, { location: mirror.url })
      response.end(path === "/long" ? `${".".repeat(CAP - 15)}${TOKEN} and more` : `you are ${TOKEN}`)
    })
    const http = yield* adapter.build(
      {
        origins: [api.url, mirror.url],
        credentials: [{ origin: api.url, value: Redacted.make(TOKEN) }],
        private_ranges: LOOPBACK,
        max_bytes: CAP,
      },
      decoy.url,
    )

    const order = { url: `${api.url}/orders`, method: "POST", body: "one" }
    const placed = yield* approved(http.request, order, () => assert.equal(api.received.length, 0))
    assert.deepEqual(
      api.received.map(({ body, headers }) => [body, headers.authorization]),
      [["one", `Bearer ${TOKEN}`]],
    )
    assert.equal(placed.body, "you are [redacted]")

    for (const url of [decoy.url, "file:///notes.txt"])
      yield* failsWith("InvalidInput", Kernel.call(http.fetch, { url }))
    yield* failsWith("AdapterRefused", Kernel.call(http.fetch, { url: `${api.url}/away` }))
    assert.equal(decoy.received.length, 0)

    const mirrored = yield* Kernel.call(http.fetch, { url: `${api.url}/mirror` })
    assert.deepEqual([mirrored.body, mirror.received[0]?.headers.authorization], ["mirror", undefined])

    const long = yield* Kernel.call(http.fetch, { url: `${api.url}/long` })
    assert.equal(long.body_truncated, true)
    assert.ok(!JSON.stringify(long).includes(TOKEN.slice(0, 6)), "the cut left the start of the credential")
    yield* neverRecorded(TOKEN)
  }),
  saboteurs: [
    gradedTooLow,
    adapter.saboteur("a redirect's origin is not checked", (real, rebuild) =>
      Effect.map(
        rebuild((options, decoy) => ({ ...options, origins: [options.origins, decoy].flat() })),
        (lax) => ({
          fetch: withHandler(real.fetch, (input, invocation) => runUngated(lax.fetch, input, invocation)),
        }),
      ),
    ),
    adapter.saboteur("the body is cut before the credential is scrubbed", (real, rebuild) =>
      Effect.map(
        rebuild((options) => ({ ...options, credentials: [] })),
        (unscrubbed) => ({
          fetch: withHandler(real.fetch, (input, invocation) =>
            Effect.map(runUngated(unscrubbed.fetch, input, invocation), (it) => ({
              ...it,
              body: it.body.replaceAll(TOKEN, "[redacted]"),
            })),
          ),
        }),
      ),
    ),
  ],
})
