import type { Constructor } from "@effect/sql/Statement"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Event } from "../../domain/ledger/Event.ts"
import { toRow } from "../../domain/ledger/EventRow.ts"
import { rows } from "../../services/ledger/Rows.ts"
import type { Migration } from "./Migration.ts"

const plainRows = rows(
  Schema.Struct({ ...Event.omit("tombstone").fields, payload: Schema.String, blobs: Schema.String }),
)

const packEvents = Effect.fnUntraced(function* (sql: Constructor) {
  const bytes = sql.literal(sql.onDialectOrElse({ pg: () => "BYTEA", orElse: () => "BLOB" }))
  yield* sql`CREATE TABLE packed_events (
    session TEXT NOT NULL, seq INTEGER NOT NULL, type TEXT NOT NULL, subject TEXT, at TEXT NOT NULL,
    version INTEGER NOT NULL, actor TEXT NOT NULL, project TEXT, id ${bytes} NOT NULL, payload_hash ${bytes} NOT NULL,
    previous ${bytes}, hash ${bytes} NOT NULL, salt ${bytes}, payload ${bytes} NOT NULL, blobs TEXT,
    PRIMARY KEY (session, seq))`
  let first: { readonly session: string; readonly project: string } | undefined
  let last: { readonly session: string; readonly seq: number } | undefined = { session: "", seq: -1 }
  while (last !== undefined) {
    const page: Effect.Effect.Success<ReturnType<typeof plainRows>> = yield* plainRows(
      sql`SELECT * FROM events WHERE (session, seq) > (${last.session}, ${last.seq}) ORDER BY session, seq LIMIT 500`,
    )
    const packed = page.map((event) => {
      const earlier = first?.session === event.session ? first : undefined
      first = earlier ?? event
      return { ...toRow(event, event.payload, event.blobs, earlier?.project) }
    })
    if (packed.length > 0) yield* sql`INSERT INTO packed_events ${sql.insert(packed)}`
    last = page.at(-1)
  }
  yield* sql`DROP TABLE events`
  yield* sql`ALTER TABLE packed_events RENAME TO events`
  yield* sql`CREATE INDEX events_by_subject ON events (subject)`
})

const countCalls = Effect.fnUntraced(function* (sql: Constructor) {
  for (const column of ["calls", "held", "refused", "unfinished"]) {
    yield* sql`ALTER TABLE sessions ADD COLUMN ${sql.literal(column)} INTEGER NOT NULL DEFAULT 0`
  }
  const count = (...types: ReadonlyArray<string>) =>
    sql`(SELECT COUNT(*) FROM events e WHERE e.session = sessions.session AND ${sql.in("type", types)})`
  yield* sql`UPDATE sessions SET calls = ${count("action.proposed")}, held = ${count("action.pending_approval")},
    refused = ${count("action.rejected")},
    unfinished = ${count("action.approved")} - ${count("action.completed", "action.failed")}`
})

export const packing: Migration = {
  id: 10,
  name: "packing",
  up: Effect.fnUntraced(function* (sql) {
    yield* packEvents(sql)
    yield* countCalls(sql)
    yield* sql`UPDATE beliefs SET fingerprint = substr(fingerprint, 1, 32), topic = substr(topic, 1, 32)`
    yield* sql`DROP INDEX belief_links_by_session`
  }),
}
