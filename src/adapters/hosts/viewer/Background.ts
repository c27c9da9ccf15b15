import * as Effect from "effect/Effect"
import * as Scheduler from "effect/Scheduler"

const betweenRequests = Scheduler.makeBatched((run) => void setImmediate(run))

/** For long reads. SQLite answers at once, so under the usual scheduler they would keep every request waiting. */
export const politely = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.withScheduler(effect, betweenRequests)
