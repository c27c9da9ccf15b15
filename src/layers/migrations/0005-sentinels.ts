import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const sentinels: Migration = {
  id: 5,
  name: "sentinels",
  up: Effect.fnUntraced(function* (sql) {
    // `rules`, `digest` and `class` are digests, since what they stand for may be too long for an index.
    yield* sql`CREATE TABLE sequence_progress (
      session TEXT NOT NULL, rules TEXT NOT NULL, seq INTEGER NOT NULL, progress TEXT NOT NULL,
      PRIMARY KEY (session, rules))`
    yield* sql`CREATE TABLE sentinel_alerts (digest TEXT PRIMARY KEY)`
    yield* sql`CREATE TABLE calibration_flags (project TEXT NOT NULL, class TEXT NOT NULL, PRIMARY KEY (project, class))`
    yield* sql`CREATE TABLE reflection_cursors (
      project TEXT NOT NULL, session TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (project, session))`
  }),
}
