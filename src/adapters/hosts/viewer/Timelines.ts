import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as RcMap from "effect/RcMap"
import * as Record from "effect/Record"
import type { NotFound, StoreError } from "../../../domain/shared/Errors.ts"
import type { Call } from "../../../domain/story/Call.ts"
import { Stories } from "../../../services/story/Stories.ts"
import { CALLS_PER_PAGE, type Timeline } from "./Api.ts"
import { politely } from "./Background.ts"
import { type Entry, entryOf, FILTERS, type Filter, matcher } from "./Filters.ts"

export interface Query {
  readonly id: string
  readonly search?: string | undefined
  readonly show?: Filter | undefined
  readonly tool?: string | undefined
  readonly before?: number | undefined
}

/** Reads a session once, newest first and in the background, and from then on only what changes. */
const indexOf = Effect.fnUntraced(function* (asked: string) {
  const stories = yield* Stories
  const { id, events } = yield* stories.session(asked)
  const entries = new Map<string, Entry>()
  const note = (calls: ReadonlyArray<Call>): void => calls.forEach((call) => entries.set(call.id, entryOf(call)))

  const readPage = Effect.fnUntraced(function* (before: number | undefined) {
    const { calls, next } = yield* stories.page(id, { before, limit: CALLS_PER_PAGE })
    // An entry that is there already came from a later read.
    note(calls.filter((call) => !entries.has(call.id)))
    return next
  })
  const older = yield* readPage(undefined)
  const reading = yield* Effect.iterate(older, { while: (next) => next !== undefined, body: readPage }).pipe(
    politely,
    Effect.interruptible,
    Effect.forkScoped,
  )

  let position = events - 1
  const catchUp = (yield* Effect.makeSemaphore(1)).withPermits(1)(
    Effect.gen(function* () {
      const changed = yield* stories.since(id, position)
      note(changed.calls)
      position = changed.position
    }),
  )
  const isComplete =
    older === undefined
      ? Effect.succeed(true)
      : Effect.flatMap(
          Fiber.poll(reading),
          Option.match({
            onNone: () => Exit.succeed(false),
            onSome: Exit.as(true),
          }),
        )
  return { id, entries, note, catchUp, isComplete }
})

/** Filters and searches whole sessions. A session's index is dropped a while after the last look at it. */
export const make = Effect.gen(function* () {
  const stories = yield* Stories
  const indexes = yield* RcMap.make({ lookup: indexOf, idleTimeToLive: "10 minutes" })

  let removal = yield* stories.lastRemoval

  const find = Effect.fnUntraced(function* (query: Query) {
    // A search must not count what has been erased since it was indexed.
    const latest = yield* stories.lastRemoval
    if (latest !== removal) yield* Effect.forEach(yield* RcMap.keys(indexes), (id) => RcMap.invalidate(indexes, id))
    removal = latest
    const { search = "", show = "all", tool, before = Number.POSITIVE_INFINITY } = query
    const index = yield* RcMap.get(indexes, query.id)
    const complete = yield* index.isComplete
    yield* index.catchUp
    const all = [...index.entries.values()]
    const matches = matcher(search, tool)
    const found = all.filter(matches)
    const under = (filter: Filter): Array<Entry> => found.filter(({ filters }) => filters.includes(filter))
    const hits = under(show)
      .filter(({ seq }) => seq < before)
      .sort((left, right) => right.seq - left.seq)
    // Read again, since a request can lapse with no event in this session.
    const calls = yield* stories.named(hits.slice(0, CALLS_PER_PAGE).map(({ id }) => id))
    index.note(calls)
    return {
      calls: calls.filter((call) => matches(entryOf(call))).sort((left, right) => right.seq - left.seq),
      next: hits.length > CALLS_PER_PAGE ? hits[CALLS_PER_PAGE - 1]?.seq : undefined,
      complete,
      searched: all.length,
      counts: Record.fromIterableWith(FILTERS, (filter) => [filter, under(filter).length]) as Timeline["counts"],
      tools: [...new Set(all.map((entry) => entry.tool))].sort(),
    }
  })

  return (query: Query): Effect.Effect<Timeline, NotFound | StoreError> =>
    Effect.tapError(Effect.scoped(find(query)), () => RcMap.invalidate(indexes, query.id))
})
