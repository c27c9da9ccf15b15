/**
 * The ledger is the record of everything that happened, with one hash chain of events for each session. Signed
 * checkpoints cover the heads of the chains, so an edit or a deletion can be detected. Every other table is an index
 * of it.
 */

import * as Chunk from "effect/Chunk"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { Author } from "../../domain/kernel/Session.ts"
import { type Event, eventHash, Head, payloadHash } from "../../domain/ledger/Event.ts"
import { countersFor } from "../../domain/ledger/Projections.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { newId, randomHex } from "../../domain/shared/Hash.ts"
import * as Time from "../../domain/shared/Time.ts"
import * as EventRows from "./EventRows.ts"
import { atMost, Count, rows } from "./Rows.ts"
import { Secrets } from "./Secrets.ts"
import { Store } from "./Store.ts"
import type { Transaction } from "./Transaction.ts"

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
  /** All that is left of it is a tombstone. */
  pruned: Schema.transform(Count, Schema.Boolean, { decode: (count) => count > 0, encode: Number }),
})
export type SessionSummary = typeof SessionSummary.Type

export interface Page {
  readonly events: ReadonlyArray<Event>
  readonly isLast: boolean
}

/** The record: one hash chain of events per session. */
export class Ledger extends Context.Tag("effect-lodestar/Ledger")<
  Ledger,
  {
    /** Inside `Store.write`, the event commits with the rest of that transaction. */
    readonly append: (author: Author, entry: Entry) => Effect.Effect<Event, StoreError>
    /** A session's events after position `after`, in order. Without a session, all events, session by session. */
    readonly events: (session?: string, after?: number) => Stream.Stream<Event, StoreError>
    /** A session's next events of these types, after a position. */
    readonly next: (session: string, after: number, types: ReadonlyArray<string>) => Effect.Effect<Page, StoreError>
    /** The events about one subject, oldest first. */
    readonly about: (subject: string, types?: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<Event>, StoreError>
    readonly heads: Effect.Effect<ReadonlyArray<Head>, StoreError>
    /** The most recently active comes last. */
    readonly sessions: Effect.Effect<ReadonlyArray<SessionSummary>, StoreError>
  }
>() {}

const headRows = rows(Head)

/** A row of `sessions`: the head of a chain, and counts that save a pass over it. */
const Tally = Schema.Struct({
  ...Head.fields,
  project: Schema.String,
  calls: Schema.Int,
  held: Schema.Int,
  refused: Schema.Int,
  unfinished: Schema.Int,
})
type Tally = typeof Tally.Type
const tallyRows = rows(Tally)

const tallied = (before: Tally | undefined, { session, seq, hash, project, type }: Event): Tally => {
  const added = countersFor(type)
  return {
    session,
    seq,
    hash,
    project: before?.project ?? project,
    calls: (before?.calls ?? 0) + added.calls,
    held: (before?.held ?? 0) + added.held,
    refused: (before?.refused ?? 0) + added.refused,
    unfinished: (before?.unfinished ?? 0) + added.unfinished,
  }
}

const PAGE = 100

const make = Effect.gen(function* () {
  const { sql, read, write, transaction } = yield* Store
  const secrets = yield* Secrets
  const { select, insert } = yield* EventRows.make
  // A transaction reads a session's row once, and writes it once.
  const tallies = new WeakMap<Transaction, Map<string, Tally>>()

  const onePage = sql`ORDER BY session, seq ${atMost(PAGE)}`

  const stored = (session: string) =>
    Effect.map(
      tallyRows(
        sql`SELECT session, seq, hash, project, calls, held, refused, unfinished FROM sessions WHERE session = ${session}`,
      ),
      ([tally]) => tally,
    )

  const save = ({ session, project, seq, hash, calls, held, refused, unfinished }: Tally, at: string) => sql`
    INSERT INTO sessions (session, project, seq, hash, started_at, last_at, calls, held, refused, unfinished)
    VALUES (${session}, ${project}, ${seq}, ${hash}, ${at}, ${at}, ${calls}, ${held}, ${refused}, ${unfinished})
    ON CONFLICT (session) DO UPDATE SET seq = excluded.seq, hash = excluded.hash, last_at = excluded.last_at,
      calls = excluded.calls, held = excluded.held, refused = excluded.refused, unfinished = excluded.unfinished`

  const append = Effect.fnUntraced(function* (author: Author, entry: Entry) {
    const current = yield* transaction
    const known = tallies.get(current) ?? new Map<string, Tally>()
    const head = known.get(author.id) ?? (yield* stored(author.id))
    const payload = secrets.maskPayload(entry.payload)
    const salt = yield* randomHex(12)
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
    yield* insert(event, head?.project)
    const tally = tallied(head, event)
    tallies.set(current, known.set(author.id, tally))
    if (head === undefined) yield* save(tally, event.at)
    else
      current.deferred.set(
        `head of ${author.id}`,
        Effect.suspend(() => save(tally, event.at)),
      )
    return event
  })

  return Ledger.of({
    append: (author, entry) => write(append(author, entry), { lock: author.id }),
    events: (only, after = -1) =>
      Stream.paginateChunkEffect({ session: only ?? "", seq: after }, ({ session, seq }) => {
        const range =
          only === undefined ? sql`(session, seq) > (${session}, ${seq})` : sql`session = ${only} AND seq > ${seq}`
        return Effect.map(select(sql`WHERE ${range} ${onePage}`), (page) => [
          Chunk.fromIterable(page),
          Option.fromNullable(page[PAGE - 1]),
        ])
      }),
    next: (session, after, types) =>
      Effect.map(
        select(sql`WHERE session = ${session} AND seq > ${after} AND ${sql.in("type", types)} ${onePage}`),
        (events) => ({ events, isLast: events.length < PAGE }),
      ),
    about: (subject, types) =>
      select(
        sql`WHERE subject = ${subject} ${types === undefined ? sql`` : sql`AND ${sql.in("type", types)}`} ORDER BY at, seq`,
      ),
    heads: read(headRows(sql`SELECT session, seq, hash FROM sessions ORDER BY session`)),
    sessions: read(
      sql`
        SELECT session AS id, project, started_at, last_at, seq + 1 AS events, calls, held, refused,
          unfinished AS outcome_unknown, CASE WHEN pruned_to = seq THEN 1 ELSE 0 END AS pruned
        FROM sessions ORDER BY last_at, session`.pipe(rows(SessionSummary)),
    ),
  })
})

export const layer: Layer.Layer<Ledger, never, Store | Secrets> = Layer.effect(Ledger, make)
