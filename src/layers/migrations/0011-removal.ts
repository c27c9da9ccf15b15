import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const removal: Migration = {
  id: 11,
  name: "removal",
  up: Effect.fnUntraced(function* (sql) {
    yield* sql`CREATE TABLE removers (key TEXT PRIMARY KEY)`
    yield* sql`ALTER TABLE sessions ADD COLUMN pruned_to INTEGER`
    if (sql.onDialectOrElse({ pg: () => true, orElse: () => false })) return
    // The old index could not forget a row. It kept no text either, so it is copied term by term.
    yield* sql`CREATE VIRTUAL TABLE old_marks USING fts5vocab(belief_passages, instance)`
    yield* sql`CREATE VIRTUAL TABLE marks USING fts5(terms, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii')`
    yield* sql`INSERT INTO marks (rowid, terms) SELECT doc, group_concat(term, ' ') FROM old_marks GROUP BY doc`
    yield* sql`DROP TABLE old_marks`
    yield* sql`DROP TABLE belief_passages`
    yield* sql`ALTER TABLE marks RENAME TO belief_passages`
  }),
}
