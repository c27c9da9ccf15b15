import { writeFileSync } from "node:fs"
import { createServer } from "node:https"
import { join } from "node:path"
import { inspect } from "node:util"
import { describe, expect, it } from "@effect/vitest"
import { Cause, ConfigProvider, Effect, Exit, Fiber, Logger, LogLevel, Tracer } from "effect"
import { Kernel } from "effect-lodestar"
import { events, grant, nextRequest, Rig } from "effect-lodestar/probe"
import { remoteTools } from "#internal/adapters/tools/RemoteTools"
import { chunkDatabase } from "../../packs/support/remote/chunks.ts"
import { relay } from "../../packs/support/remote/relay.ts"
import { LOOPBACK, listen, webServer } from "../../packs/support/remote/servers.ts"
import { stripe } from "../../packs/support/remote/stripe.ts"
import { connect, refusalOf, textOf } from "../support/mcp.ts"
import { noPostgres } from "../support/postgres.ts"
import { certificate, resolver, smtpServer } from "../support/remote.ts"
import { world } from "../support/world.ts"

const scenario = (name, body) => it.live(name, () => Effect.provide(Effect.scoped(Effect.gen(body)), world()))

const env = {
  A: "juniper-anvil-3141",
  B: "saffron-pylon-2718",
  C: "cobalt-thistle-1618",
  D: "ember-kettle-1414",
  E: "5e".repeat(32),
}

const adaptersAt = ({ web, slack = web, bank = web, nostr, smtp, security }) => ({
  http: { origins: [web], credentials: [{ origin: web, value: { env: "A" } }], private_ranges: LOOPBACK },
  nostr: { relays: [nostr], secret_key: { env: "E" }, private_ranges: LOOPBACK },
  messaging: {
    slack: { token: { env: "B" }, channels: ["#ops"], api_url: slack },
    email: {
      host: "127.0.0.1",
      port: smtp,
      security,
      login: { user: "bot", password: { env: "C" } },
      from: "bot@ours.example",
      recipients: ["ours.example"],
    },
  },
  payments: { payees: { acme: "acct_acme" }, ceilings: { usd: 100 }, stripe: { api_key: { env: "D" }, api_url: bank } },
})

const effectsAt = (web) => ({
  "http.request": { url: web, method: "POST" },
  "nostr.publish": { content: "hello" },
  "slack.post": { channel: "ops", text: "hello" },
  "email.send": { to: "ann@ours.example", subject: "Hello", body: "hello" },
  "payment.send": { payee: "acme", amount_minor: 1, currency: "usd", idempotency_key: "invoice-1" },
})

const databaseAdapters = {
  sql: { url: { env: "DB" }, writes: "rows" },
  vector: { url: { env: "DB" }, table: "chunks" },
}

const signPolicy = Effect.fnUntraced(function* (adapters) {
  const rig = yield* Rig
  writeFileSync(join(rig.workspace, "lodestar.yaml"), JSON.stringify({ extends: "default", adapters }))
  expect(yield* rig.lodestar(["policy", "sign"])).toMatchObject({ code: 0 })
})

const granted = Effect.fnUntraced(function* (call) {
  const waiting = yield* Effect.fork(call)
  yield* grant((yield* nextRequest).id)
  return yield* Fiber.join(waiting)
})

/** Makes the calls, and gives how they ended with all that tracing, logging and the ledger saw of them. */
const observe = Effect.fnUntraced(function* (adapters, variables, calls) {
  const seen = []
  const native = yield* Effect.tracer
  const tracer = Tracer.make({ context: native.context, span: (...args) => seen[seen.push(native.span(...args)) - 1] })
  const exits = yield* Effect.gen(function* () {
    const tools = yield* remoteTools
    const named = (name) => tools.find(({ definition }) => definition.name === name)
    return yield* Effect.forEach(Object.entries(calls), ([name, input]) => Effect.exit(Kernel.call(named(name), input)))
  }).pipe(
    Effect.provide([
      (yield* Rig).layer({ resolver, policy: { extends: "default", adapters } }),
      Logger.add(Logger.make((entry) => seen.push(entry.message, entry.cause))),
    ]),
    Effect.withTracer(tracer),
    Logger.withMinimumLogLevel(LogLevel.All),
    Effect.withConfigProvider(ConfigProvider.fromJson(variables)),
  )
  expect(seen.filter((span) => span?.name?.startsWith("execute_tool ")).length).toBe(exits.length)
  const spans = seen.map((it) => (it?._tag === "Span" ? [it.name, it.attributes, it.events, it.status] : it))
  const failures = exits.filter(Exit.isFailure).map(({ cause }) => Cause.pretty(cause, { renderErrorCause: true }))
  const text = inspect([spans, exits, failures, yield* events()], {
    depth: 12,
    maxArrayLength: null,
    maxStringLength: null,
  })
  return {
    failures,
    text,
    // All but the kernel's own, which have the call's arguments and reasons while those are within the ceiling.
    attributes: inspect(
      seen.map((span) => [...(span?.attributes ?? [])].filter(([key]) => !/^(?:gen_ai|lodestar)\./.test(key))),
      { maxArrayLength: null },
    ),
  }
})

scenario("the policy switches the adapters on in the proxy, over TLS", function* () {
  const { tls, file } = yield* certificate
  const secure = createServer(tls, (request, response) =>
    response.setHeader("connection", "close").end(`hello ${request.headers.authorization}`),
  )
  const web = `https://127.0.0.1:${yield* listen(secure)}`
  const slack = yield* webServer((_, response) => response.end('{"ok":true,"channel":"C1","ts":"1.2"}'))
  const [bank, nostr, smtp] = yield* Effect.all([stripe, relay(), smtpServer({ ...tls, allowInsecureAuth: false })])
  yield* signPolicy(adaptersAt({ web, slack: slack.url, bank: bank.url, nostr: nostr.url, smtp: smtp.port }))
  expect(yield* (yield* Rig).lodestar(["proxy"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("variable A is not set"),
  })

  const { call, tools } = yield* connect([], { env: { ...env, NODE_EXTRA_CA_CERTS: file } })
  const listed = Object.fromEntries((yield* tools).map(({ name, inputSchema }) => [name, inputSchema]))
  expect(Object.keys(listed).sort()).toEqual([...Object.keys(effectsAt(web)), "http.fetch", "nostr.fetch"].sort())
  expect(listed["slack.post"]).toMatchObject({
    required: ["channel", "text"],
    properties: { channel: { enum: ["#ops"] } },
  })

  expect(textOf(yield* call("http.fetch", { url: `${web}/page` }))).toContain("hello Bearer [redacted]")
  expect((yield* call("nostr.fetch", { filters: [{}], relays: [nostr.url] })).isError).toBeFalsy()
  const unpinned = yield* call("slack.post", { channel: "general", text: "hello" })
  expect([refusalOf(unpinned), textOf(unpinned)]).toEqual([
    "invalid_arguments",
    expect.stringContaining("not a pinned channel"),
  ])
  for (const [name, input] of Object.entries(effectsAt(web))) {
    const result = yield* granted(call(name, input))
    expect(result.isError, textOf(result)).toBeFalsy()
  }
  expect([nostr.accepted, slack.received, smtp.mails, bank.transfers].map(({ length }) => length)).toEqual([1, 1, 1, 1])
  expect(smtp.logins).toEqual([["bot", env.C]])
})

scenario("no credential reaches a span, a log, an error or the ledger, and no trace id a server", function* () {
  const echo = yield* webServer(({ headers }, response) =>
    response.writeHead(400, { echo: btoa(headers.authorization) }).end(JSON.stringify(headers)),
  )
  const smtp = yield* smtpServer({ onAuth: ({ password }, _, done) => done(new Error(password)) })
  const adapters = adaptersAt({ web: echo.url, nostr: (yield* relay()).url, smtp: smtp.port, security: "none" })
  const { failures, text, attributes } = yield* observe(adapters, env, effectsAt(echo.url))
  expect(failures.map((failure) => failure.includes("[redacted]"))).toEqual([true, true, true, true])
  for (const secret of Object.values(env)) expect(text).not.toContain(secret)
  expect(attributes).not.toContain(echo.url)
  expect(echo.received.flatMap(({ headers }) => Object.keys(headers))).not.toContain("traceparent")
})

scenario("pins vouch for their own targets only, and a grant is bound to the settings behind the call", function* () {
  const web = (yield* webServer((_, response) => response.end("Some text"))).url
  const nostr = (yield* relay()).url
  const adapters = adaptersAt({ web, nostr, smtp: 25 })
  adapters.messaging.email.recipients.push("pat@ours.example")
  const effects = effectsAt(`${web}/orders`)
  const calls = Object.entries({
    "http.fetch": { url: `${web}/page` },
    "nostr.fetch": { filters: [{}], relays: [nostr] },
    ...effects,
    "nostr.publish": { content: "hello", relays: [nostr] },
    "slack.post": { channel: "ops", text: "see https://other.example/x" },
    "email.send": { ...effects["email.send"], cc: ["Pat@ours.example"], body: "see ours.example" },
  })
  const layer = (yield* Rig).layer({ policy: { extends: "default", adapters } })
  yield* Effect.gen(function* () {
    const tools = yield* remoteTools
    for (const [name, input] of calls) {
      yield* Effect.ignore(
        Kernel.call(
          tools.find(({ definition }) => definition.name === name),
          input,
        ),
      )
    }
  }).pipe(Effect.provide(layer), Effect.withConfigProvider(ConfigProvider.fromJson(env)))

  const targets = (yield* events("action.proposed")).flatMap(({ payload }) => payload.trace.targets)
  const vouched = targets.filter(({ origin }) => origin === "operator").map(({ value }) => value)
  expect(vouched).toEqual([`${web}/page`, nostr, nostr, "#ops", "Pat@ours.example", "acme"])
  expect(targets.map(({ value }) => value)).toEqual(
    expect.arrayContaining([`${web}/orders`, "https://other.example/x", "ann@ours.example"]),
  )
  expect(
    Object.assign({}, ...(yield* events("approval.requested")).map(({ payload }) => payload.preconditions)),
  ).toEqual({
    publisher: { pubkey: expect.stringMatching(/^[0-9a-f]{64}$/), relays: [nostr] },
    sender: "bot@ours.example",
    account: "stripe acct_acme",
  })
})

describe.skipIf(noPostgres)("on Postgres", () => {
  scenario("the policy switches sql and vector on in the proxy", function* () {
    const DB = yield* chunkDatabase([["a", "docs", "alpha", "[1,0,0]"]])
    yield* signPolicy(databaseAdapters)
    const { call, tools } = yield* connect([], { env: { DB } })
    expect((yield* tools).map(({ name }) => name)).toEqual(["sql.query", "sql.execute", "vector.query"])
    expect(textOf(yield* call("vector.query", { embedding: [1, 0, 0] }))).toContain("alpha")
    expect(textOf(yield* call("sql.query", { statement: "SELECT upper(content) FROM chunks" }))).toContain("ALPHA")
  })

  scenario("no password reaches a span, and the driver adds no statement to one", function* () {
    const url = new URL(yield* chunkDatabase([]))
    const calls = { "sql.query": { statement: "SELECT 'a private value'" }, "vector.query": { embedding: [1, 0, 0] } }
    expect((yield* observe(databaseAdapters, { DB: url.href }, calls)).attributes).not.toContain("SELECT")
    const wrong = Object.assign(url, { username: env.A, password: env.A })
    const { failures, text } = yield* observe(databaseAdapters, { DB: wrong.href }, calls)
    expect(failures.map((failure) => failure.includes("[redacted]"))).toEqual([true, true])
    expect(text).not.toContain(env.A)
  })
})
