import { createServer } from "node:net"
import { describe, expect } from "@effect/vitest"
import { Effect, Fiber, Layer, Option, Redacted } from "effect"
import { Kernel } from "effect-lodestar"
import * as Payments from "effect-lodestar/payments"
import { events } from "effect-lodestar/probe"
import { Store } from "#internal/services/ledger/Store"
import { listen } from "../../packs/support/remote/servers.ts"
import { lostAnswer, stripe } from "../../packs/support/remote/stripe.ts"
import { stores } from "../support/postgres.ts"
import { badSettings, build, callFails, scenario, until } from "../support/remote.ts"

const limits = { payees: { Acme: "acct_acme", globex: "acct_globex" }, ceilings: { USD: 5000, jpy: 100 } }
const settings = (api_url, more = {}) => ({
  ...limits,
  stripe: { api_key: Redacted.make("walnut-compass"), api_url },
  ...more,
})
const start = Effect.fnUntraced(function* (more = {}) {
  const bank = yield* stripe
  return { ...bank, ...(yield* build(Payments.Payments, Payments.layer(settings(bank.url, more)))) }
})
const payment = (key, more = {}) => ({
  payee: "acme",
  amount_minor: 1200,
  currency: "usd",
  idempotency_key: `invoice-${key}`,
  ...more,
})
const refusal =
  (status, headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end('{"error":{"type":"invalid_request_error","message":"No"}}')
const lostRequest = (response) => response.destroy()
const aDayPasses = Effect.flatMap(Store, ({ sql, write }) =>
  write(sql`UPDATE payment_attempts SET started_at = '2020-01-01T00:00:00.000Z'`),
)

scenario("sends a transfer as Stripe documents it, and shows the approver the account", function* () {
  const { send, received } = yield* start()
  expect(yield* Kernel.call(send, payment(1, { currency: "USD", memo: "a&amount=9" }))).toMatchObject({
    reference: "tr_1",
    payee: "Acme",
    replayed: false,
  })
  expect(received).toMatchObject([
    { path: "/v1/transfers", headers: { "idempotency-key": "invoice-1", authorization: "Bearer walnut-compass" } },
  ])
  expect(Object.fromEntries(new URLSearchParams(received[0].body))).toMatchObject({
    amount: "1200",
    currency: "usd",
    destination: "acct_acme",
    description: "a&amount=9",
  })
  expect((yield* events("action.approved"))[0].payload.preconditions).toEqual({ account: "stripe acct_acme" })
})

scenario("refuses what is out of bounds, and is never below L4", function* () {
  const { send, received, url } = yield* start()
  for (const change of [
    { currency: "jpy" },
    { amount_minor: 1.5 },
    { amount_minor: "12" },
    { payee: "constructor" },
    { payee: "acct_acme" },
    { idempotency_key: "short" },
    { idempotency_key: "invoice-1\r\nx: y" },
    { memo: "a".repeat(513) },
    { memo: "a\0" },
  ]) {
    yield* callFails("InvalidInput", "", send, payment(1, change))
  }
  yield* callFails("PolicyDenied", "L5", (yield* start({ level: "L5" })).send, payment(1))
  yield* badSettings("L4, L5", Payments.layer(settings(url, { level: "L3" })))
  yield* badSettings("three-letter", Payments.layer(settings(url, { ceilings: {} })))
  yield* badSettings("letter case", Payments.layer(settings(url, { ceilings: { usd: 1, USD: 9 } })))
  expect(received).toEqual([])
})

scenario("takes every unclear reply for an unknown outcome", function* () {
  const { send, faults } = yield* start({ timeout: "1s" })
  const transfer = { object: "transfer", id: "tr_9", amount: 1200, currency: "usd", destination: "acct_acme" }
  const reply = (status, body) => (response) => response.writeHead(status).end(body)
  const unclear = [
    refusal(500),
    refusal(409),
    reply(200, "{}"),
    reply(202, JSON.stringify(transfer)),
    reply(200, JSON.stringify({ ...transfer, amount: 1 })),
    reply(200, JSON.stringify(transfer) + " ".repeat(70_000)),
    reply(403, "<html>"),
    () => {},
  ]
  for (const [n, fault] of unclear.entries()) {
    faults.push(fault)
    yield* callFails(
      "OutcomeUnknown",
      "Send the same payment again",
      send,
      payment(n, { payee: n === 0 ? "globex" : "acme" }),
    )
  }
  expect((yield* events("action.outcome_unknown")).length).toBe(unclear.length)
})

scenario("knows that nothing was paid if no connection came up", function* () {
  const port = yield* listen(createServer((socket) => socket.destroy()))
  const { send } = yield* build(Payments.Payments, Payments.layer(settings(`https://127.0.0.1:${port}`)))
  yield* callFails("AdapterFailed", "127.0.0.1", send, payment(1))
})

scenario("pays through a provider of the user's own, and stores no credential from a memo", function* () {
  const orders = []
  const provider = Layer.succeed(Payments.PaymentProvider, {
    name: "own",
    keyLifetime: "1 hour",
    find: () => Effect.succeed(Option.none()),
    send: (order) =>
      orders.push(order) === 1
        ? Effect.die("a bug")
        : Effect.succeed({ status: "paid", reference: "p1", replayed: true }),
  })
  const { send } = yield* build(Payments.Payments, Layer.provide(Payments.layerWithProvider(limits), provider))
  yield* callFails("OutcomeUnknown", "a bug", send, payment(1, { memo: "password=hunter2" }))
  expect(yield* Kernel.call(send, payment(2))).toMatchObject({ provider: "own", reference: "p1" })
  expect(orders[1]).toEqual(orders[0])
  expect(orders[0].memo).not.toContain("hunter2")
})

for (const { name, skip, world } of stores) {
  describe.skipIf(skip)(`idempotency on ${name}`, () => {
    const test = (title, body) => scenario(title, body, world)

    test("a retry pays once under any key or memo, and a new payment is then paid", function* () {
      const { send, faults, transfers, received } = yield* start()
      faults.push(lostAnswer)
      yield* callFails("OutcomeUnknown", "", send, payment(1, { memo: "May" }))
      expect((yield* Kernel.call(send, payment("other", { amount_minor: 1 }))).replayed).toBe(false)
      for (const key of [2, 2, 1]) {
        expect(yield* Kernel.call(send, payment(key, { memo: "For May" }))).toMatchObject({
          reference: "tr_1",
          idempotency_key: "invoice-1",
          memo: "May",
          replayed: true,
        })
      }
      expect([transfers.length, received.length]).toEqual([2, 3])
      yield* callFails("AdapterRefused", "a different payment", send, payment(1, { payee: "globex" }))
      expect(yield* Kernel.call(send, payment(3))).toMatchObject({ reference: "tr_3", replayed: false })
    })

    test("a refused retry leaves the first try unresolved, unless the refusal is the first try's own", function* () {
      const { send, faults, transfers } = yield* start()
      faults.push(lostAnswer, refusal(429))
      for (const key of [1, 2]) yield* callFails("OutcomeUnknown", "", send, payment(key))
      yield* Kernel.call(send, payment(3))
      expect(transfers.length).toBe(1)

      faults.push(lostRequest, refusal(400, { "idempotent-replayed": "true" }), refusal(402))
      yield* callFails("OutcomeUnknown", "", send, payment(4))
      for (const key of [5, 6]) yield* callFails("AdapterFailed", "No", send, payment(key))
      expect((yield* Kernel.call(send, payment(7))).idempotency_key).toBe("invoice-7")
    })

    test("a call that overlaps another shares its key, and so does that call's retry", function* () {
      const { send, faults, transfers, received } = yield* start()
      const waiting = []
      faults.push((_response, _pay, answer) => waiting.push(answer), refusal(409))
      const first = yield* Effect.fork(Kernel.call(send, payment(1)))
      yield* until(() => waiting.length === 1)
      yield* callFails("OutcomeUnknown", "409", send, payment(2))
      waiting[0]()
      yield* Fiber.join(first)
      expect((yield* Kernel.call(send, payment(3))).replayed).toBe(true)
      expect([transfers.length, received[1].headers["idempotency-key"]]).toEqual([1, "invoice-1"])
    })

    test("an interrupted payment stays unresolved", function* () {
      const { send, faults, transfers } = yield* start()
      faults.push((_response, pay) => pay())
      const call = yield* Effect.fork(Kernel.call(send, payment(1)))
      yield* until(() => transfers.length === 1)
      yield* Fiber.interrupt(call)
      expect(yield* Kernel.call(send, payment(2))).toMatchObject({ reference: "tr_1", replayed: true })
    })

    test("once Stripe has forgotten the key, the transfer is looked for first", function* () {
      const { send, faults, transfers, keys } = yield* start()
      faults.push(lostAnswer, lostRequest)
      yield* callFails("OutcomeUnknown", "", send, payment(1))
      yield* callFails("OutcomeUnknown", "", send, payment(2, { payee: "globex" }))
      keys.clear()
      yield* aDayPasses
      expect(yield* Kernel.call(send, payment(3))).toMatchObject({ reference: "tr_1", replayed: true })
      expect(yield* Kernel.call(send, payment(4, { payee: "globex" }))).toMatchObject({
        reference: "tr_2",
        replayed: false,
      })
      expect(transfers.length).toBe(2)
    })
  })
}
