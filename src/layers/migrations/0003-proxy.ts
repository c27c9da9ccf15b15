import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const proxy: Migration = {
  id: 3,
  name: "proxy",
  up: Effect.fnUntraced(function* (sql) {
    yield* sql`CREATE TABLE known_tools (
      project TEXT NOT NULL, server TEXT NOT NULL, name TEXT NOT NULL, tool TEXT NOT NULL,
      PRIMARY KEY (project, server, name))`
    yield* sql`CREATE TABLE caller_sessions (
      project TEXT NOT NULL, caller TEXT NOT NULL, session TEXT NOT NULL, last_at TEXT NOT NULL,
      PRIMARY KEY (project, caller))`
  }),
}
