import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { Cursor } from "../../domain/ledger/Cursor.ts"
import { type Event, isWhole } from "../../domain/ledger/Event.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { Ledger } from "./Ledger.ts"
import { Store } from "./Store.ts"

export interface ProjectEvents {
  /** All that a project has recorded so far, or only from a given time on. */
  readonly extent: (project: string, since?: string) => Effect.Effect<Cursor, StoreError>
  readonly within: (project: string, cursor: Cursor) => Stream.Stream<Event, StoreError>
}

/** For passes over a whole project. It scans the log, so no call should use it. */
export const make: Effect.Effect<ProjectEvents, never, Ledger | Store> = Effect.gen(function* () {
  const ledger = yield* Ledger
  const { sql, read } = yield* Store
  return {
    extent: (project, since = "") =>
      read(
        Effect.flatMap(
          sql`
            SELECT session, MIN(seq) - 1 AS from_seq, MAX(seq) AS to_seq FROM events
            WHERE at >= ${since} AND (project = ${project}
              OR project IS NULL AND session IN (SELECT session FROM sessions WHERE project = ${project}))
            GROUP BY session ORDER BY session`,
          Schema.decodeUnknown(Cursor),
        ),
      ),
    within: (project, cursor) =>
      Stream.fromIterable(cursor).pipe(
        Stream.flatMap(({ session, from_seq, to_seq }) =>
          Stream.takeWhile(ledger.events(session, from_seq), ({ seq }) => seq <= to_seq),
        ),
        Stream.filter((event) => event.project === project && isWhole(event)),
      ),
  }
})
