import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const hooks: Migration = {
  id: 9,
  name: "hooks",
  up: Effect.fnUntraced(function* (sql) {
    yield* sql`CREATE TABLE hook_sessions (session TEXT PRIMARY KEY, folder TEXT NOT NULL, untrusted INTEGER NOT NULL)`
    yield* sql`CREATE TABLE hook_calls (
      session TEXT NOT NULL, pairing TEXT NOT NULL, action TEXT NOT NULL, digest TEXT NOT NULL, at TEXT NOT NULL,
      PRIMARY KEY (session, pairing, action))`
    yield* sql`CREATE TABLE hook_prompts (digest TEXT PRIMARY KEY)`
  }),
}
