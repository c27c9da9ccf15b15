import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const announcements: Migration = {
  id: 12,
  name: "announcements",
  up: Effect.fnUntraced(function* (sql) {
    yield* sql`CREATE TABLE running_proxies (
      agent TEXT NOT NULL, id TEXT NOT NULL, pid INTEGER NOT NULL, server TEXT, terms TEXT NOT NULL, at TEXT NOT NULL,
      PRIMARY KEY (agent, id))`
    yield* sql`CREATE TABLE announced_calls (
      agent TEXT NOT NULL, id TEXT NOT NULL, session TEXT NOT NULL, actor TEXT NOT NULL, call_id TEXT, server TEXT,
      tool TEXT NOT NULL, digest TEXT NOT NULL, proxy TEXT, action TEXT, claimed INTEGER NOT NULL, at TEXT NOT NULL,
      PRIMARY KEY (agent, id))`
  }),
}
