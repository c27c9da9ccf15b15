import { createServer as createTlsServer } from "node:https"
import { createServer as createTcpServer } from "node:net"
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib"
import { describe, expect, it } from "@effect/vitest"
import { ConfigProvider, Effect, Fiber, Redacted } from "effect"
import { Kernel } from "effect-lodestar"
import * as Http from "effect-lodestar/http"
import { eventTypes } from "effect-lodestar/probe"
import { pinning, Resolver } from "#internal/adapters/tools/shared/Network"
import * as Address from "#internal/domain/shared/Address"
import { LOOPBACK, listen, webServer } from "../../packs/support/remote/servers.ts"
import { badSettings, build, callFails, certificate, scenario, until } from "../support/remote.ts"

const TOKEN = "amber/falcon+ridge-2210"
const adapter = (origins, more = {}) => build(Http.Http, Http.layer({ origins, private_ranges: LOOPBACK, ...more }))
const withToken = (origin, more = {}) => ({ credentials: [{ origin, value: Redacted.make(TOKEN), ...more }] })
const resolving = (resolve) => Effect.provideService(Resolver, { resolve: (host) => Effect.sync(() => resolve(host)) })

describe("addresses", () => {
  it.each(
    Object.entries({
      public: ["93.184.215.14", "172.32.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"],
      loopback: ["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", "::ffff:7f00:1", "64:ff9b::7f00:1"],
      private: ["10.1.2.3", "172.31.0.1", "192.168.1.1", "::ffff:10.0.0.1"],
      linkLocal: ["169.254.1.1", "fe80::1"],
      uniqueLocal: ["fd00::1"],
      carrierGradeNat: ["100.64.0.1"],
      unspecified: ["0.0.0.0", "::"],
      multicast: ["224.0.0.1", "ff02::1"],
      "6to4": ["2002:7f00:1::"],
      reserved: ["198.18.0.1", "::7f00:1"],
      invalid: ["", "example.com"],
    }),
  )("classifies %s", (kind, addresses) => {
    for (const address of addresses) {
      expect([address, Address.classify(address), Address.isAllowed(address, [])]).toEqual([
        address,
        kind,
        kind === "public",
      ])
    }
  })

  it("opens only the range that is named", () => {
    const allowed = ["10.1.0.1", "::ffff:10.1.0.1", "10.2.0.1", "169.254.1.1", "::1"].map((it) =>
      Address.isAllowed(it, ["10.1.0.0/16"]),
    )
    expect(allowed).toEqual([true, true, false, false, false])
  })

  it.effect("hands the socket only the addresses that passed", () =>
    Effect.gen(function* () {
      const pin = yield* pinning([]).pipe(resolving(() => ["10.0.0.1", "93.184.215.14", "fe80::1"]))
      const lookup = yield* pin("tool", "mixed.test")
      const given = yield* Effect.async((resume) =>
        lookup("mixed.test", { all: true }, (_, all) => resume(Effect.succeed(all))),
      )
      expect(given).toEqual([{ address: "93.184.215.14", family: 4 }])
    }),
  )

  scenario("refuses a private address, by name or in any spelling, until the operator opts in", function* () {
    const { url, port, received } = yield* webServer((_, response) => response.end())
    const named = `http://api.test:${port}`
    const { fetch } = yield* adapter([url, named], { private_ranges: [] }).pipe(resolving(() => ["127.0.0.1"]))
    for (const target of [url, named, `http://2130706433:${port}`, `http://0x7f.1:${port}`]) {
      yield* callFails("AdapterRefused", "127.0.0.1 (loopback)", fetch, { url: target })
    }
    expect(received).toEqual([])
  })

  scenario("connects to the address that it checked, and checks again on a redirect", function* () {
    const { port, received } = yield* webServer(({ path }, response) =>
      response.writeHead(path === "/" ? 200 : 302, { location: "/" }).end(),
    )
    // Only this resolver knows the name, and its answers run out.
    const answers = [["127.0.0.1"], ["127.0.0.1"], []]
    const url = `http://api.test:${port}`
    const { fetch } = yield* adapter(url).pipe(resolving(() => answers.shift()))
    yield* Kernel.call(fetch, { url })
    expect([answers.length, received[0].headers.host]).toEqual([2, `api.test:${port}`])
    yield* callFails("AdapterFailed", "no address was found", fetch, { url: `${url}/moved` })
  })
})

describe("requests", () => {
  scenario("refuses what is not pinned or not plain, before any hold", function* () {
    const { url, port, received } = yield* webServer((_, response) => response.end())
    const { fetch, request } = yield* adapter(url, { ...withToken(url, { header: "X-Key" }), methods: ["post"] })
    const post = { url, method: "POST" }
    for (const [tool, input, problem] of [
      [fetch, { url: `https://127.0.0.1:${port}` }, "not a pinned origin"],
      [fetch, { url: `blob:${url}/x` }, "not a pinned origin"],
      [fetch, { url: `http://me:pw@127.0.0.1:${port}` }, "user or a password"],
      [fetch, { url: `${url}\\@other.test` }, "not a plain"],
      [fetch, { url: `${url}/${"a".repeat(9000)}` }, "at most 8192"],
      [fetch, { url, method: "POST" }, "not a pinned method"],
      [fetch, { url, body: "x" }, 'unknown key "body"'],
      [fetch, { url, headers: { accept: "text/html" } }, "may not be set"],
      [request, { url, method: "DELETE" }, "not a pinned method"],
      ...["Host", "Authorization", "x-key", "X_Forwarded_Host", "X-HTTP-Method-Override", "a b"].map((name) => [
        request,
        { ...post, headers: { [name]: "x" } },
        "may not be set",
      ]),
      [request, { ...post, headers: { note: "a\r\nHost: other.test" } }, "printable ASCII"],
      [
        request,
        { ...post, headers: Object.fromEntries(Array.from({ length: 17 }, (_, n) => [`h${n}`, ""])) },
        "at most 16",
      ],
    ]) {
      yield* callFails("InvalidInput", problem, tool, input)
    }
    expect(received).toEqual([])
    expect(yield* eventTypes).not.toContain("action.pending_approval")
  })

  scenario("sends what was asked, with the operator's credential", function* () {
    const { url, received } = yield* webServer((_, response) =>
      response.writeHead(201, { "set-cookie": "s=1", echo: encodeURIComponent(TOKEN) }).end("made"),
    )
    const { fetch, request } = yield* adapter(url, {
      ...withToken(url, { header: "X-Key" }),
      fetch_headers: ["Accept"],
    })
    const made = yield* Kernel.call(request, {
      url: `${url}/a%20b?q=1&q=%2F`,
      method: "put",
      body: '{"é":1}',
      headers: { "Content-Type": "application/json" },
    })
    expect(made).toMatchObject({ status: 201, body: "made", authenticated: true, headers: { echo: "[redacted]" } })
    expect(made.headers).not.toHaveProperty("set-cookie")
    yield* Kernel.call(fetch, { url, method: "HEAD", headers: { accept: "text/html" } })
    expect(received).toMatchObject([
      {
        method: "PUT",
        path: "/a%20b?q=1&q=%2F",
        body: '{"é":1}',
        headers: { "x-key": TOKEN, "content-type": "application/json" },
      },
      { method: "HEAD", headers: { accept: "text/html" } },
    ])
  })

  scenario("follows redirects by their status, and never passes a GET off as the write", function* () {
    const { url, received } = yield* webServer(({ path }, response) => {
      const [, status, next = "done"] = path.split("/")
      response.writeHead(Number(status) || 200, { location: `/${next === "loop" ? "302/loop" : next}` }).end()
    })
    const { fetch, request } = yield* adapter(url, { max_redirects: 2 })
    const write = (method, path) => ({ url: `${url}/${path}`, method, body: "b" })
    expect(yield* Kernel.call(request, write("PUT", "307"))).toMatchObject({
      url: `${url}/done`,
      redirect_chain: [`${url}/307`],
    })
    expect(received.at(-1)).toMatchObject({ method: "PUT", body: "b" })
    yield* Kernel.call(request, write("POST", "303"))
    expect(received.at(-1)).toMatchObject({ method: "GET", body: "" })
    yield* callFails("OutcomeUnknown", "does not follow a 301", request, write("DELETE", "301"))
    yield* callFails("OutcomeUnknown", "answered 404", request, write("POST", "303/404"))
    yield* callFails("AdapterRefused", "more than 2 times", fetch, { url: `${url}/302/loop` })
  })

  scenario("sends no credential once a redirect has left its origin", function* () {
    const back = yield* webServer((_, response) => response.writeHead(302, { location: `${api.url}/admin` }).end())
    const api = yield* webServer(({ path }, response) =>
      response.writeHead(path === "/" ? 302 : 200, { location: back.url }).end(),
    )
    const { fetch } = yield* adapter([api.url, back.url], withToken(api.url))
    expect((yield* Kernel.call(fetch, { url: api.url })).authenticated).toBe(false)
    expect(api.received.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${TOKEN}`, undefined])
  })

  scenario("caps and scrubs a body after decompression", function* () {
    const packers = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync, rot13: Buffer.from }
    const { url } = yield* webServer(({ path }, response) =>
      response
        .writeHead(200, { "content-encoding": path.slice(1) })
        .end(packers[path.slice(1)](`${TOKEN}${"a".repeat(500_000)}`)),
    )
    const { fetch } = yield* adapter(url, { ...withToken(url), max_bytes: TOKEN.length + 3 })
    for (const encoding of ["gzip", "deflate", "br"]) {
      expect(yield* Kernel.call(fetch, { url: `${url}/${encoding}` })).toMatchObject({
        body: "[redacted]aaa",
        body_truncated: true,
      })
    }
    yield* callFails("AdapterFailed", "unknown encoding", fetch, { url: `${url}/rot13` })
  })

  scenario("takes an empty body that claims to be compressed", function* () {
    const { url } = yield* webServer((_, response) => response.writeHead(204, { "content-encoding": "gzip" }).end())
    const { request } = yield* adapter(url)
    expect(yield* Kernel.call(request, { url, method: "DELETE" })).toMatchObject({ status: 204, body: "" })
  })

  scenario("hangs up at the cap, at the timeout and on interruption", function* () {
    let closed = 0
    const { url, received } = yield* webServer(({ path }, response) =>
      response.on("close", () => closed++).write(path === "/endless" ? "a".repeat(100) : "a"),
    )
    const { fetch } = yield* adapter(url, { max_bytes: 10 })
    expect((yield* Kernel.call(fetch, { url: `${url}/endless` })).body_truncated).toBe(true)
    const call = yield* Effect.fork(Kernel.call(fetch, { url }))
    yield* until(() => received.length === 2)
    yield* Fiber.interrupt(call)
    yield* callFails("AdapterTimeout", "1s", (yield* adapter(url, { timeout: "1s" })).fetch, { url })
    yield* until(() => closed === 3)
  })

  scenario("tells a failure from an unknown outcome, and completes neither", function* () {
    const { url } = yield* webServer(({ path }, response) => {
      if (path === "/cut") response.write("half", () => response.socket.resetAndDestroy())
      else if (path === "/short")
        response.writeHead(200, { "content-length": 99 }).write("half", () => response.destroy())
      else if (path !== "/silent") response.writeHead(Number(path.slice(1))).end("because")
    })
    const mute = `https://127.0.0.1:${yield* listen(createTcpServer())}`
    const { fetch, request } = yield* adapter(url)
    const hasty = yield* adapter([url, mute], { timeout: "1500ms" })
    const post = (path) => ({ url: `${url}${path}`, method: "POST" })
    expect((yield* callFails("HttpRejected", "404: because", fetch, { url: `${url}/404` })).response.status).toBe(404)
    yield* callFails("HttpRejected", "422: because", request, post("/422"))
    for (const path of ["/cut", "/short"]) yield* callFails("AdapterFailed", "", fetch, { url: `${url}${path}` })
    for (const path of ["/502", "/cut"]) yield* callFails("OutcomeUnknown", "", request, post(path))
    yield* callFails("OutcomeUnknown", "no answer", hasty.request, post("/silent"))
    yield* callFails("AdapterTimeout", "", hasty.request, { url: mute, method: "POST" })
    expect(yield* eventTypes).not.toContain("action.completed")
  })

  scenario("sends nothing to a server whose certificate is not trusted", function* () {
    let reached = 0
    const url = `https://127.0.0.1:${yield* listen(createTlsServer((yield* certificate).tls, () => reached++))}`
    yield* callFails("AdapterFailed", "self-signed", (yield* adapter(url, withToken(url))).request, {
      url,
      method: "POST",
    })
    expect(reached).toBe(0)
  })
})

describe("settings", () => {
  scenario("names what is wrong, and quotes no secret", function* () {
    const origins = "https://api.test"
    const credential = (value) => ({ origins, credentials: [{ origin: origins, value }] })
    for (const [options, problem] of [
      ...["api.test", "https://api.test/v1", "https://*.api.test", "ftp://api.test", "https://me:hunter2@api.test"].map(
        (origin) => [{ origins: [origin] }, "an origin is"],
      ),
      [{ origins, max_byte: 1 }, '"max_bytes"'],
      [{ origins, timeout: "0s" }, "a timeout is"],
      [{ origins, private_ranges: ["010.0.0.0/8"] }, "not an address range"],
      [{ origins, fetch_headers: ["Cookie"] }, "may not include Cookie"],
      [{ origins, ...withToken("https://other.test") }, "not among the origins"],
      [credential("hunter2"), "{ env: NAME }"],
      [credential({ env: "hunter2" }), "{ env: NAME }"],
      [credential({ env: "LODESTAR_TEST_UNSET" }), "LODESTAR_TEST_UNSET is not set"],
      [credential(Redacted.make(" ")), "is empty"],
      [credential(Redacted.make("hunter2\nx")), "cannot carry"],
    ]) {
      expect((yield* badSettings(problem, Http.layer(options))).message).not.toContain("hunter2")
    }
  })

  scenario("reads a credential from the environment, without its line end", function* () {
    const { url, received } = yield* webServer((_, response) => response.end())
    const { fetch, tools } = yield* adapter(url, {
      ...withToken(url, { value: { env: "KEY" }, prefix: "token" }),
      methods: [],
    }).pipe(Effect.withConfigProvider(ConfigProvider.fromMap(new Map([["KEY", "k,1\r\n"]]))))
    yield* Kernel.call(fetch, { url })
    expect([received[0].headers.authorization, tools]).toEqual(["token k,1", [fetch]])
  })
})
