import { request } from "node:http"
import { expect, it } from "@effect/vitest"
import { Effect, Redacted } from "effect"
import { events, grant, nextRequest, Rig } from "effect-lodestar/probe"
import { rejectionOf } from "../../src/adapters/hosts/mcp/HttpGuard.ts"
import * as Mcp from "../support/mcp.ts"
import { scenario } from "../support/scenario.ts"

const { connectHttp, fixture, httpProxy, refusalOf, STATELESS, textOf } = Mcp
const library = ["--", ...fixture("library-server")]
const clientInfo = { name: "raw", version: "1" }
const INITIALIZE = { method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } }

const send = (url, headers = {}, body = INITIALIZE, method = "POST") =>
  Effect.async((resume) => {
    request(url, { method, headers: { "content-type": "application/json", ...headers } }, (response) =>
      resume(Effect.succeed({ status: response.resume().statusCode, session: response.headers["mcp-session-id"] })),
    ).end(method === "POST" ? JSON.stringify({ jsonrpc: "2.0", id: 1, ...body }) : undefined)
  })
const statusOf = (...args) => Effect.map(send(...args), ({ status }) => status)

scenario("it binds loopback, and turns away other hosts, other sites and forms", function* () {
  const { url } = yield* httpProxy(library)
  const { hostname, origin, port } = new URL(url)
  expect(hostname).toBe("127.0.0.1")
  for (const [headers, status] of [
    [{}, 200],
    [{ origin }, 200],
    [{ host: `localhost:${port}` }, 200],
    [{ host: `evil.example:${port}`, origin: `http://evil.example:${port}` }, 403],
    [{ origin: "http://evil.example" }, 403],
    [{ origin: "http://127.0.0.1:1" }, 403],
    [{ origin: "null" }, 403],
    [{ "content-type": "text/plain" }, 415],
  ]) {
    expect(yield* statusOf(url, headers), JSON.stringify(headers)).toBe(status)
  }
})

scenario("a token is demanded once it is set, and never reaches the server", function* () {
  const token = "a-token-of-enough-length"
  const { url } = yield* httpProxy(library, { LODESTAR_HTTP_TOKEN: token })
  expect([yield* statusOf(url), yield* statusOf(url, { authorization: "Bearer wrong" })]).toEqual([401, 401])
  const proxy = yield* connectHttp(url, { headers: { authorization: `Bearer ${token}` } })
  expect(JSON.parse(textOf(yield* proxy.call("who.am/i")))).not.toHaveProperty("LODESTAR_HTTP_TOKEN")
})

scenario("it will not listen on another address without a token", function* () {
  const args = ["proxy", "--http", "0", "--host", "127.0.0.2", ...library]
  const refused = yield* (yield* Rig).lodestar(args, { env: { LODESTAR_HTTP_TOKEN: "short" } })
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("LODESTAR_HTTP_TOKEN") })
})

it("on another address only the token lets a request in", () => {
  const headers = { host: "box.example:80", authorization: "Bearer secret" }
  expect(rejectionOf({ host: "0.0.0.0", token: Redacted.make("secret") }, headers)).toBeUndefined()
  expect(rejectionOf({ host: "0.0.0.0", token: undefined }, headers).status).toBe(401)
})

scenario("a session must be named, and ends when it is deleted; headers must agree with the body", function* () {
  const { url } = yield* httpProxy(library)
  const named = { "mcp-session-id": (yield* send(url)).session }
  const list = { method: "tools/list" }
  expect([yield* statusOf(url, {}, list), yield* statusOf(url, named, list)]).toEqual([400, 200])
  expect([yield* statusOf(url, named, {}, "DELETE"), yield* statusOf(url, named, list)]).toEqual([200, 404])

  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  }
  const call = { method: "tools/call", params: { name: "add", _meta } }
  const mirrored = (name) => ({ "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name })
  expect([yield* statusOf(url, mirrored("send"), call), yield* statusOf(url, mirrored("add"), call)]).toEqual([
    400, 200,
  ])
})

for (const [era, client, paths] of [
  ["a handshake", {}, ["", ""]],
  ["2026-07-28", STATELESS, ["/ada", "/eve"]],
]) {
  scenario(`two callers of ${era} with one name share no server, session or grant`, function* () {
    const { url } = yield* httpProxy(["--wait", "0s", "--translate", ...library])
    const [ada, eve] = yield* Effect.forEach(paths, (path) => connectHttp(url + path, { client }))
    const pidOf = (it) => Effect.map(it.call("who.am/i"), (result) => JSON.parse(textOf(result)).pid)
    expect(yield* pidOf(ada)).not.toBe(yield* pidOf(eve))
    yield* ada.call("send")
    yield* grant((yield* nextRequest).id)
    expect([refusalOf(yield* eve.call("send")), refusalOf(yield* ada.call("send"))]).toEqual([
      "approval_required",
      undefined,
    ])
    expect(new Set((yield* events("action.proposed")).map(({ session }) => session)).size).toBe(2)
  })
}

scenario("clients of 2026-07-28 that use the same ids at once each get their own progress and result", function* () {
  const { url } = yield* httpProxy(["--", ...fixture("modern-server")])
  const clients = yield* Effect.forEach(["a", "b"], () => connectHttp(url, { client: STATELESS }))
  const step = ({ call }, index) => {
    const progress = []
    const result = call("step", { label: `${index}` }, { onprogress: ({ message }) => progress.push(message) })
    return Effect.map(result, (it) => [textOf(it), ...progress])
  }
  expect(yield* Effect.forEach(clients, step, { concurrency: 2 })).toEqual([
    ["0", "0"],
    ["1", "1"],
  ])
})

scenario("a header's value comes from the environment, and stays out of the record", function* () {
  const { url } = yield* Mcp.listening(fixture("modern-server", "http"), {
    env: { EXPECTED: "Token plainlookingvalue" },
  })
  const proxy = yield* Mcp.connect(["--url", url, "--header", "Authorization=FOR_NOTES"], {
    env: { FOR_NOTES: "Token plainlookingvalue" },
  })
  expect(textOf(yield* proxy.call("locate", { region: "plainlookingvalue" }))).toBe("In plainlookingvalue")
  expect(JSON.stringify(yield* events())).not.toContain("plainlookingvalue")
})

scenario("an HTTP server that has restarted is given a new session, unnoticed", function* () {
  const first = yield* Mcp.listening(fixture("everything-http"))
  const proxy = yield* Mcp.connect(["--url", first.url])
  const echo = Effect.map(proxy.call("echo", { message: "hi" }), textOf)
  expect(yield* echo).toBe("Echo: hi")
  yield* first.stop
  expect(yield* echo).toContain("cannot be reached")
  yield* Mcp.listening(fixture("everything-http", new URL(first.url).port))
  expect(yield* echo).toBe("Echo: hi")
})

scenario("an HTTP server that was down for the handshake is greeted once it is up", function* () {
  const first = yield* Mcp.listening(fixture("everything-http"))
  yield* first.stop
  const proxy = yield* Mcp.connect(
    yield* Mcp.serversFile({ late: { url: first.url }, library: fixture("library-server") }),
  )
  yield* Mcp.listening(fixture("everything-http", new URL(first.url).port))
  expect(textOf(yield* proxy.call("echo", { message: "hi" }))).toBe("Echo: hi")
})
