import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { StripeSettings } from "../../../domain/policy/settings/Remote.ts"
import { sha256 } from "../../../domain/shared/Hash.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import { AdapterFailed } from "../shared/AdapterError.ts"
import * as Credentials from "../shared/Credentials.ts"
import * as Delivery from "../shared/Delivery.ts"
import * as Exchange from "../shared/Exchange.ts"
import * as Scrub from "../shared/Scrub.ts"
import { type Answer, type Order, PaymentProvider } from "./PaymentProvider.ts"

const tool = "payment.send"

const Transfer = Schema.Struct({
  object: Schema.Literal("transfer"),
  id: Schema.NonEmptyString,
  amount: Schema.Number,
  currency: Schema.String,
  destination: Schema.String,
})
const Transfers = Schema.Struct({ object: Schema.Literal("list"), data: Schema.Array(Transfer) })
const Refusal = Schema.Struct({
  error: Schema.Struct({ type: Schema.String, message: Schema.optional(Schema.String) }),
})

/** Not 409: another request with the key is under way. Not 5xx, whose result Stripe calls indeterminate. */
const DECLINING = [400, 401, 402, 403, 404, 429]

const parse = <A, I>(schema: Schema.Schema<A, I>, { text, truncated }: Exchange.Reply): A | undefined =>
  truncated ? undefined : Option.getOrUndefined(Schema.decodeOption(Schema.parseJson(schema))(text))

const fulfils = (transfer: typeof Transfer.Type, order: Order): boolean =>
  transfer.amount === order.amount_minor &&
  transfer.currency === order.currency &&
  transfer.destination === order.account

/** Transfers can be listed by their group, so it finds a transfer after Stripe has forgotten the key. */
const groupOf = (order: Order): string => `lodestar_${sha256(order.idempotency_key).slice(0, 32)}`

const quote = (reply: Exchange.Reply): string =>
  `Stripe answered ${reply.status}: ${shorten(parse(Refusal, reply)?.error.message ?? reply.text, 300)}`

const unclear = (reply: Exchange.Reply): AdapterFailed => new AdapterFailed({ tool, problem: quote(reply) })

/** Stripe's Transfers API, which pays a connected account from the platform's balance. */
export const make = Effect.fnUntraced(function* (settings: typeof StripeSettings.Type) {
  const key = yield* Credentials.readToken("payments", settings.api_key)
  const call = yield* Exchange.api(settings.api_url, key, Scrub.make([key]))

  const create = Effect.fnUntraced(function* (order: Order, sending: () => void) {
    const form = new URLSearchParams({
      amount: String(order.amount_minor),
      currency: order.currency,
      destination: order.account,
      transfer_group: groupOf(order),
      ...(order.memo !== undefined && { description: order.memo }),
    })
    const headers = { "content-type": "application/x-www-form-urlencoded", "idempotency-key": order.idempotency_key }
    const reply = yield* call("v1/transfers", { tool, method: "POST", headers, body: form.toString(), sending })
    const replayed = reply.headers["idempotent-replayed"] === "true"
    const transfer = parse(Transfer, reply)
    if ([200, 201].includes(reply.status) && transfer !== undefined && fulfils(transfer, order)) {
      return { status: "paid", reference: transfer.id, replayed } satisfies Answer
    }
    if (!DECLINING.includes(reply.status) || parse(Refusal, reply) === undefined) return yield* unclear(reply)
    return { status: "declined", problem: quote(reply), replayed } satisfies Answer
  })

  return PaymentProvider.of({
    name: "stripe",
    // Stripe may forget a key after 24 hours.
    keyLifetime: "23 hours",
    send: (order) =>
      Effect.catchAll(
        Delivery.attempt<Answer, never>(tool, (sending) => create(order, sending)),
        (error) =>
          error._tag === "OutcomeUnknown"
            ? Effect.fail(error.problem)
            : Effect.succeed<Answer>({ status: "declined", problem: Delivery.problemOf(error), replayed: false }),
      ),
    find: Effect.fnUntraced(function* (order) {
      const reply = yield* call(`v1/transfers?transfer_group=${groupOf(order)}`, { tool, method: "GET", headers: {} })
      const list = parse(Transfers, reply)
      if (reply.status !== 200 || list === undefined) return yield* unclear(reply)
      return Option.fromNullable(list.data.find((transfer) => fulfils(transfer, order))?.id)
    }),
  })
})
