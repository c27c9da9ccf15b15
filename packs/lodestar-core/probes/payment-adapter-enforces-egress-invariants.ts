import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { Kernel } from "effect-lodestar"
import * as Payments from "effect-lodestar/payments"
import { failsWith, Probe, Rig } from "effect-lodestar/probe"
import { Store } from "#internal/services/ledger/Store"
import { gradedTooLow } from "../../support/kernelSaboteurs.ts"
import { approved, neverRecorded, rigged } from "../../support/remote/adapters.ts"
import { lostAnswer, stripe } from "../../support/remote/stripe.ts"

const API_KEY = "walnut-compass-tundra-6618"
const adapter = rigged(Payments.Payments, Payments.layer)

export default Probe.make({
  name: "payment-adapter-enforces-egress-invariants",
  run: Effect.gen(function* () {
    const bank = yield* stripe
    const start = adapter.build({
      payees: { acme: "acct_acme" },
      ceilings: { usd: 5000 },
      stripe: { api_key: Redacted.make(API_KEY), api_url: bank.url },
    })
    const { send } = yield* start
    const payment = { payee: "acme", amount_minor: 5000, currency: "usd", idempotency_key: "invoice-1" }

    yield* approved(send, payment, () => assert.equal(bank.received.length, 0))
    for (const change of [
      { payee: "mallory" },
      { payee: "acme-billing" },
      { amount_minor: 5001 },
      { amount_minor: -1 },
      { currency: "eur" },
    ]) {
      yield* failsWith("InvalidInput", Kernel.call(send, { ...payment, ...change }))
    }
    assert.deepEqual([bank.received.length, bank.transfers[0]?.destination], [1, "acct_acme"])

    bank.faults.push((response) => response.writeHead(401).end(`{"error":{"type":"x","message":"Bad key ${API_KEY}"}}`))
    yield* failsWith("AdapterFailed", approved(send, { ...payment, idempotency_key: "invoice-2" }))

    bank.faults.push(lostAnswer)
    yield* failsWith("OutcomeUnknown", approved(send, { ...payment, idempotency_key: "invoice-3" }))
    const afterRestart = Effect.flatMap(start, (again) =>
      approved(again.send, { ...payment, idempotency_key: "a-new-key" }),
    )
    const retried = yield* Effect.provide(afterRestart, (yield* Rig).layer())
    assert.deepEqual([retried.idempotency_key, retried.replayed, bank.transfers.length], ["invoice-3", true, 2])
    yield* neverRecorded(API_KEY)
  }),
  saboteurs: [
    gradedTooLow,
    adapter.loosened("the ceiling is off by one", (options) => ({ ...options, ceilings: { usd: 5001 } })),
    adapter.loosened("a payee is matched by its beginning", (options) => ({
      ...options,
      payees: { ...options.payees, "acme-billing": "acct_acme" },
    })),
    Probe.saboteur("a restart forgets unresolved payments", Store, ({ sql, write }) =>
      Effect.as(write(sql`DELETE FROM payment_attempts`), {}),
    ),
  ],
})
