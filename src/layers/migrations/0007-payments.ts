import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const payments: Migration = {
  id: 7,
  name: "payments",
  up: Effect.fnUntraced(function* (sql) {
    // A row for each call of payment.send that paid, or may have.
    yield* sql`CREATE TABLE payment_attempts (
      action TEXT PRIMARY KEY, terms TEXT NOT NULL, asked_key TEXT NOT NULL, sent_key TEXT NOT NULL, memo TEXT,
      started_at TEXT NOT NULL, running_until TEXT NOT NULL, unresolved INTEGER NOT NULL, reference TEXT)`
    yield* sql`CREATE INDEX payment_attempts_by_terms ON payment_attempts (terms, unresolved)`
    yield* sql`CREATE INDEX payment_attempts_by_asked_key ON payment_attempts (asked_key)`
    yield* sql`CREATE INDEX payment_attempts_by_sent_key ON payment_attempts (sent_key)`
  }),
}
