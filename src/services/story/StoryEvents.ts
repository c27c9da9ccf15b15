import type { Fragment } from "@effect/sql/Statement"
import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import type { Event } from "../../domain/ledger/Event.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import * as EventRows from "../ledger/EventRows.ts"
import { atMost, startingWith } from "../ledger/Rows.ts"
import { Store } from "../ledger/Store.ts"

type Found = Effect.Effect<ReadonlyArray<Event>, StoreError>

/** A stretch of one session. Both ends are exclusive. */
export interface Range {
  readonly session: string
  readonly after?: number | undefined
  readonly before?: number | undefined
  readonly types?: ReadonlyArray<string> | undefined
}

/** The look-ups that views make. Each goes by an index. */
export interface StoryEvents {
  /** Oldest first. */
  readonly about: (subjects: ReadonlyArray<string>, types: ReadonlyArray<string>) => Found
  /** The one event of this type for each subject that has one. */
  readonly bySubject: (
    subjects: ReadonlyArray<string>,
    type: string,
  ) => Effect.Effect<ReadonlyMap<string, Event>, StoreError>
  readonly withPrefix: (prefix: string, types: ReadonlyArray<string>, limit: number) => Found
  readonly first: (range: Range, limit: number) => Found
  /** Newest first. */
  readonly last: (range: Range, limit: number) => Found
  readonly pages: (range: Range) => Stream.Stream<ReadonlyArray<Event>, StoreError>
  /** The same look-ups, adding all that they read to `seen`, so that it can be verified. */
  readonly noting: (seen: Array<Event>) => StoryEvents
  /** The same look-ups, for a caller that goes through a session page by page. */
  readonly reusing: (page: EventRows.Loaded) => StoryEvents
}

const PAGE = 100

const inOrder = (left: Event, right: Event): number =>
  left.session === right.session ? left.seq - right.seq : left.at.localeCompare(right.at)

export const make: Effect.Effect<StoryEvents, never, Store> = Effect.gen(function* () {
  const { sql } = yield* Store
  const rows = yield* EventRows.make

  const within = ({ session, after, before, types }: Range): Fragment =>
    sql.and([
      sql`session = ${session}`,
      ...(after === undefined ? [] : [sql`seq > ${after}`]),
      ...(before === undefined ? [] : [sql`seq < ${before}`]),
      ...(types === undefined ? [] : [sql.in("type", types)]),
    ])

  const over = (note: (found: Found) => Found, loaded?: EventRows.Loaded): StoryEvents => {
    const select = (clause: Fragment): Found => note(rows.select(clause))
    const about: StoryEvents["about"] = (subjects, types) =>
      note(Effect.map(rows.about(subjects, types, loaded), (found) => found.sort(inOrder)))
    const first: StoryEvents["first"] = (range, limit) =>
      select(sql`WHERE ${within(range)} ORDER BY seq ${atMost(limit)}`)
    return {
      about,
      first,
      bySubject: (subjects, type) =>
        Effect.map(about(subjects, [type]), (found) => new Map(found.map((event) => [event.subject ?? "", event]))),
      withPrefix: (prefix, types, limit) =>
        select(sql`WHERE subject ${startingWith(sql, prefix)} AND ${sql.in("type", types)}
          ORDER BY subject LIMIT ${limit}`),
      last: (range, limit) => select(sql`WHERE ${within(range)} ORDER BY seq DESC ${atMost(limit)}`),
      pages: (range) =>
        Stream.paginateChunkEffect(range.after, (after) =>
          Effect.map(first({ ...range, after }, PAGE), (page) => [
            Chunk.of(page),
            Option.fromNullable(page[PAGE - 1]?.seq),
          ]),
        ),
      noting: (seen) => over((query) => Effect.tap(note(query), (found) => void seen.push(...found)), loaded),
      reusing: (page) => over(note, page),
    }
  }

  return over((found) => found)
})
