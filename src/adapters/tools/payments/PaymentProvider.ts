import * as Context from "effect/Context"
import type * as Duration from "effect/Duration"
import type * as Effect from "effect/Effect"
import type * as Option from "effect/Option"

export interface Order {
  /** The provider's id for the payee. */
  readonly account: string
  readonly amount_minor: number
  /** An ISO 4217 code, in lower case. */
  readonly currency: string
  readonly idempotency_key: string
  readonly memo: string | undefined
}

/** A provider's clear answer. `replayed` says that it is the stored answer to an earlier request with the same key. */
export type Answer =
  | { readonly status: "paid"; readonly reference: string; readonly replayed: boolean }
  | { readonly status: "declined"; readonly problem: string; readonly replayed: boolean }

/** What moves the money. Its answers and errors are recorded, so it keeps its credentials out of them. */
export class PaymentProvider extends Context.Tag("effect-lodestar/PaymentProvider")<
  PaymentProvider,
  {
    readonly name: string
    /** For at least this long, a second order with the same key pays nothing more. */
    readonly keyLifetime: Duration.DurationInput
    /** Any failure, and a timeout, counts as an unknown outcome. */
    readonly send: (order: Order) => Effect.Effect<Answer, unknown>
    /** The reference of the payment that this order made, if it made one. Asked once the key may have lapsed. */
    readonly find: (order: Order) => Effect.Effect<Option.Option<string>, unknown>
  }
>() {}
