import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const pins: Migration = {
  id: 8,
  name: "pins",
  up: Effect.fnUntraced(function* (sql) {
    yield* sql`CREATE TABLE tool_pins (
      project TEXT NOT NULL, server TEXT NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL,
      state TEXT NOT NULL, title TEXT NOT NULL, definition TEXT NOT NULL, since TEXT NOT NULL,
      PRIMARY KEY (project, server, name, digest))`
  }),
}
