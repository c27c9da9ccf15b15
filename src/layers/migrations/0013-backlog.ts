import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const backlog: Migration = {
  id: 13,
  name: "backlog",
  up: Effect.fnUntraced(function* (sql) {
    // Blobs that are already stored stay as they are, so the upgrade takes no time and no room.
    const bytes = sql.literal(sql.onDialectOrElse({ pg: () => "BYTEA", orElse: () => "BLOB" }))
    yield* sql`ALTER TABLE blobs ADD COLUMN packed ${bytes}`
    yield* sql`CREATE TABLE belief_backlog (
      seq INTEGER PRIMARY KEY, session TEXT NOT NULL, action TEXT NOT NULL, observation TEXT NOT NULL)`
  }),
}
