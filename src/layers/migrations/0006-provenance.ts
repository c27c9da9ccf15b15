import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const provenance: Migration = {
  id: 6,
  name: "provenance",
  up: Effect.fnUntraced(function* (sql) {
    const keyedOnly = sql.onDialectOrElse({ sqlite: () => sql`WITHOUT ROWID`, orElse: () => sql`` })
    yield* sql`CREATE TABLE sightings (
      scope TEXT NOT NULL, digest TEXT NOT NULL, role TEXT NOT NULL, first TEXT NOT NULL, latest TEXT NOT NULL,
      PRIMARY KEY (scope, digest, role)) ${keyedOnly}`
    yield* sql`CREATE TABLE secret_fingerprints (
      session TEXT NOT NULL, digest TEXT NOT NULL, anchor INTEGER NOT NULL, length INTEGER NOT NULL,
      source TEXT NOT NULL, PRIMARY KEY (session, digest))`
    yield* sql`CREATE TABLE standing_grants (
      id TEXT PRIMARY KEY, project TEXT NOT NULL, expires TEXT NOT NULL, terms TEXT NOT NULL)`
    yield* sql`CREATE INDEX standing_grants_by_project ON standing_grants (project, expires)`
    yield* sql`CREATE TABLE standing_usage (id TEXT PRIMARY KEY, uses INTEGER NOT NULL, revoked INTEGER NOT NULL)`
  }),
}
