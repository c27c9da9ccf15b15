import * as Effect from "effect/Effect"
import { randomHex } from "../../domain/shared/Hash.ts"
import type { Migration } from "./Migration.ts"

export const ledger: Migration = {
  id: 1,
  name: "ledger",
  up: Effect.fnUntraced(function* (sql) {
    yield* sql`CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)`
    yield* sql`INSERT INTO settings (name, value) VALUES ('digest_key', ${yield* randomHex(32)}), ('synced_at', '')`
    yield* sql`CREATE TABLE sessions (
      session TEXT PRIMARY KEY, project TEXT NOT NULL, seq INTEGER NOT NULL, hash TEXT NOT NULL,
      started_at TEXT NOT NULL, last_at TEXT NOT NULL)`
    yield* sql`CREATE TABLE events (
      session TEXT NOT NULL, seq INTEGER NOT NULL, id TEXT NOT NULL, type TEXT NOT NULL, version INTEGER NOT NULL,
      at TEXT NOT NULL, project TEXT NOT NULL, actor TEXT NOT NULL, subject TEXT, payload_hash TEXT NOT NULL,
      previous TEXT, hash TEXT NOT NULL, salt TEXT NOT NULL, payload TEXT NOT NULL, blobs TEXT NOT NULL,
      PRIMARY KEY (session, seq))`
    yield* sql`CREATE INDEX events_by_subject ON events (subject)`
    yield* sql`CREATE TABLE blobs (hash TEXT PRIMARY KEY, content TEXT NOT NULL)`
  }),
}
