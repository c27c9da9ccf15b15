import type { Fragment } from "@effect/sql/Statement"
import * as Chunk from "effect/Chunk"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import * as Blobs from "../domain/Blobs.ts"
import type { StoreError } from "../domain/Errors.ts"
import { type Event, eventHash, Head, payloadHash } from "../domain/Event.ts"
import { newId, randomHex } from "../domain/Hash.ts"
import type { Author } from "../domain/Session.ts"
import * as Time from "../domain/Time.ts"
import * as EventRows from "./EventRows.ts"
import { Secrets } from "./Secrets.ts"
import { Count, rows, Store } from "./Store.ts"

export interface Entry {
  readonly type: string
  readonly version?: number
  /** The id of the action, request or belief that it is about. */
  readonly subject?: string
  /** Stored as JSON would carry it, with credentials masked. */
  readonly payload: unknown
}

export const SessionSummary = Schema.Struct({
  id: Schema.String,
  project: Schema.String,
  started_at: Schema.String,
  last_at: Schema.String,
  events: Count,
  calls: Count,
  held: Count,
  refused: Count,
  /** Calls with a recorded intent and no known result: still running, interrupted, or cut off by a crash. */
  outcome_unknown: Count,
})
export type SessionSummary = typeof SessionSummary.Type

/** The record: one hash chain of events per session. */
export class Ledger extends Context.Tag("effect-lodestar/Ledger")<
  Ledger,
  {
    /** Inside `Store.write`, the event commits with the rest of that transaction. */
    readonly append: (author: Author, entry: Entry) => Effect.Effect<Event, StoreError>
    /** A session's events after position `after`, in order. Without a session, all events, session by session. */
    readonly events: (session?: string, after?: number) => Stream.Stream<Event, StoreError>
    /** The events about one subject, oldest first. */
    readonly about: (subject: string, types?: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<Event>, StoreError>
    readonly heads: Effect.Effect<ReadonlyArray<Head>, StoreError>
    /** The most recently active comes last. */
    readonly sessions: Effect.Effect<ReadonlyArray<SessionSummary>, StoreError>
  }
>() {}

const headRows = rows(Head)

const PAGE = 100

const make = Effect.gen(function* () {
  const { sql, read, write } = yield* Store
  const secrets = yield* Secrets
  const { select } = yield* EventRows.make

  const append = Effect.fnUntraced(function* (author: Author, entry: Entry) {
    const payload = secrets.mask(JSON.parse(JSON.stringify(entry.payload) ?? "null"))
    const salt = yield* randomHex(12)
    const [head] = yield* headRows(sql`SELECT session, seq, hash FROM sessions WHERE session = ${author.id}`)
    const envelope = {
      session: author.id,
      seq: head === undefined ? 0 : head.seq + 1,
      id: yield* newId,
      type: entry.type,
      version: entry.version ?? 1,
      at: yield* Time.now,
      project: author.project,
      actor: author.actor,
      subject: entry.subject ?? null,
      payload_hash: payloadHash(salt, payload),
      previous: head?.hash ?? null,
    }
    const event: Event = { ...envelope, hash: eventHash(envelope), salt, payload }
    const { body, blobs, contents } = Blobs.split(payload)
    for (const [hash, content] of contents) {
      yield* sql`INSERT INTO blobs (hash, content) VALUES (${hash}, ${content}) ON CONFLICT (hash) DO NOTHING`
    }
    yield* sql`INSERT INTO events ${sql.insert({ ...event, payload: JSON.stringify(body), blobs: JSON.stringify(blobs) })}`
    yield* sql`
      INSERT INTO sessions (session, project, seq, hash, started_at, last_at)
      VALUES (${event.session}, ${event.project}, ${event.seq}, ${event.hash}, ${event.at}, ${event.at})
      ON CONFLICT (session) DO UPDATE SET seq = excluded.seq, hash = excluded.hash, last_at = excluded.last_at`
    return event
  })

  const counted = (...types: ReadonlyArray<string>): Fragment =>
    sql`(SELECT COUNT(*) FROM events e WHERE e.session = s.session AND ${sql.in("type", types)})`

  return Ledger.of({
    append: (author, entry) => write(append(author, entry)),
    events: (only, after = -1) =>
      Stream.paginateChunkEffect({ session: only ?? "", seq: after }, ({ session, seq }) => {
        const range =
          only === undefined ? sql`(session, seq) > (${session}, ${seq})` : sql`session = ${only} AND seq > ${seq}`
        return Effect.map(select(sql`WHERE ${range} ORDER BY session, seq LIMIT ${PAGE}`), (page) => [
          Chunk.fromIterable(page),
          Option.fromNullable(page[PAGE - 1]),
        ])
      }),
    about: (subject, types) =>
      select(
        sql`WHERE subject = ${subject} ${types === undefined ? sql`` : sql`AND ${sql.in("type", types)}`} ORDER BY at, seq`,
      ),
    heads: read(headRows(sql`SELECT session, seq, hash FROM sessions ORDER BY session`)),
    sessions: read(
      sql`
        SELECT session AS id, project, started_at, last_at, seq + 1 AS events,
          ${counted("action.proposed")} AS calls,
          ${counted("action.pending_approval")} AS held,
          ${counted("action.rejected")} AS refused,
          ${counted("action.approved")} - ${counted("action.completed", "action.failed")} AS outcome_unknown
        FROM sessions s ORDER BY last_at, session`.pipe(rows(SessionSummary)),
    ),
  })
})

export const layer: Layer.Layer<Ledger, never, Store | Secrets> = Layer.effect(Ledger, make)
