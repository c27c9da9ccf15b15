import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const approvals: Migration = {
  id: 2,
  name: "approvals",
  up: Effect.fnUntraced(function* (sql) {
    // An index of the open requests. What they ask for, and how they ended, is in the ledger.
    yield* sql`CREATE TABLE approval_requests (
      id TEXT PRIMARY KEY, terms TEXT NOT NULL, requested_at TEXT NOT NULL, deadline TEXT NOT NULL)`
    yield* sql`CREATE INDEX approval_requests_by_terms ON approval_requests (terms)`
    yield* sql`CREATE INDEX approval_requests_by_deadline ON approval_requests (deadline)`
    yield* sql`CREATE TABLE approval_answers (id TEXT PRIMARY KEY, request TEXT NOT NULL, answer TEXT NOT NULL)`
    yield* sql`CREATE INDEX approval_answers_by_request ON approval_answers (request)`
  }),
}
