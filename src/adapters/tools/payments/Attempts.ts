import type { SqlError } from "@effect/sql/SqlError"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Time from "../../../domain/shared/Time.ts"
import { rows } from "../../../services/ledger/Rows.ts"
import { Store } from "../../../services/ledger/Store.ts"

const Row = Schema.Struct({
  terms: Schema.String,
  sent_key: Schema.String,
  memo: Schema.NullOr(Schema.String),
  started_at: Schema.String,
  reference: Schema.NullOr(Schema.String),
})

export interface Asked {
  readonly action: string
  /** A digest of the provider, account, amount and currency. Not of the memo, which a retry may word differently. */
  readonly terms: string
  readonly key: string
  readonly memo: string | undefined
}

/** One call, with the key and the memo under which it is to be sent. */
export interface Attempt extends Asked {
  readonly started_at: string
  /** When the payment was first tried, if this call repeats an earlier one. */
  readonly first_tried_at: string | undefined
  /** Set if the payment is already known to have been made. */
  readonly reference: string | undefined
}

/** A call that has shown no sign of life for its timeout and this long has died with its process. */
const GRACE = "1 minute"

/**
 * The record of which payments may have been made. It is written before anything is sent, and every call has a row of
 * its own: that one call learned the outcome does not mean that the caller of a concurrent one did.
 */
export const make = Effect.fnUntraced(function* (timeout: Duration.Duration) {
  const { sql, write } = yield* Store
  const durably = <A, E>(effect: Effect.Effect<A, E>) => write(effect, { durable: true })
  const first = (query: Effect.Effect<unknown, SqlError>) => Effect.map(query.pipe(rows(Row)), ([row]) => row)

  /** Gives nothing if the key belongs to a different payment. */
  const begin = Effect.fnUntraced(function* (asked: Asked) {
    const earlier =
      (yield* first(sql`SELECT * FROM payment_attempts WHERE asked_key = ${asked.key} LIMIT 1`)) ??
      (yield* first(sql`SELECT * FROM payment_attempts WHERE sent_key = ${asked.key} LIMIT 1`)) ??
      (yield* first(sql`SELECT * FROM payment_attempts WHERE terms = ${asked.terms} AND unresolved = 1
        ORDER BY started_at LIMIT 1`))
    if (earlier !== undefined && earlier.terms !== asked.terms) return undefined
    const key = earlier?.sent_key ?? asked.key
    const origin = yield* first(sql`SELECT * FROM payment_attempts WHERE sent_key = ${key} ORDER BY started_at LIMIT 1`)
    // A provider refuses a key that comes back with other details.
    const memo = origin === undefined ? (asked.memo ?? null) : origin.memo
    const started_at = yield* Time.now
    yield* sql`INSERT INTO payment_attempts ${sql.insert({
      action: asked.action,
      terms: asked.terms,
      asked_key: asked.key,
      sent_key: key,
      memo,
      started_at,
      running_until: Time.after(Time.after(started_at, timeout), GRACE),
      unresolved: 1,
      reference: origin?.reference ?? null,
    })}`
    const attempt: Attempt = {
      ...asked,
      key,
      memo: memo ?? undefined,
      started_at,
      first_tried_at: origin?.started_at,
      reference: origin?.reference ?? undefined,
    }
    return attempt
  }, durably)

  /** This call's row, and those of the calls that it retries: the ones that had ended before it began. */
  const answeredBy = ({ key, action, started_at }: Attempt) =>
    sql`sent_key = ${key} AND (action = ${action} OR running_until <= ${started_at})`

  const paid = Effect.fnUntraced(function* (attempt: Attempt, reference: string) {
    yield* sql`UPDATE payment_attempts SET reference = ${reference} WHERE sent_key = ${attempt.key}`
    yield* sql`UPDATE payment_attempts SET unresolved = 0 WHERE ${answeredBy(attempt)}`
  }, durably)

  /** Says whether the payment is known not to have been made. A retry's refusal alone does not show that. */
  const declined = Effect.fnUntraced(function* (attempt: Attempt, coversEarlier: boolean) {
    const refused = coversEarlier ? answeredBy(attempt) : sql`action = ${attempt.action}`
    const other = yield* first(
      sql`SELECT * FROM payment_attempts WHERE sent_key = ${attempt.key} AND NOT (${refused}) LIMIT 1`,
    )
    if (other === undefined) yield* sql`DELETE FROM payment_attempts WHERE ${refused}`
    return other === undefined
  }, durably)

  const ended = Effect.fnUntraced(
    function* ({ action }: Attempt) {
      yield* sql`UPDATE payment_attempts SET running_until = ${yield* Time.now} WHERE action = ${action}`
    },
    (effect) => write(effect),
  )

  return { begin, paid, declined, ended }
})
