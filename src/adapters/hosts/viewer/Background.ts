import * as Effect from "effect/Effect"
import * as Scheduler from "effect/Scheduler"

const SLICE_MILLIS = 5

let resumedAt = 0

/** By time, where the usual one counts steps, of which one may hash a hundred events. */
const inSlices = Scheduler.makeBatched(
  (run) =>
    void setImmediate(() => {
      resumedAt = performance.now()
      run()
    }),
  // A fiber that has just resumed always gets a few steps, or a busy machine could keep it from any.
  (fiber) => (fiber.currentOpCount > 8 && performance.now() - resumedAt > SLICE_MILLIS ? 0 : false),
)

/** For long reads. SQLite answers at once, so under the usual scheduler they would keep every request waiting. */
export const politely = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.withScheduler(effect, inSlices)
