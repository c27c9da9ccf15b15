import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"

export interface Turns {
  /** Waits for the caller's turn, which lasts until its scope closes. */
  readonly take: Effect.Effect<void, never, Scope>
  readonly waiting: () => number
}

/** First come, first served. With a semaphore, a fiber that calls back to back takes it again before any waiter wakes. */
export const make: Effect.Effect<Turns> = Effect.sync(() => {
  const queue = new Set<Effect.Latch>()
  const join = (): Effect.Latch => {
    const latch = Effect.unsafeMakeLatch(queue.size === 0)
    queue.add(latch)
    return latch
  }
  const leave = (latch: Effect.Latch): Effect.Effect<void> =>
    Effect.suspend(() => {
      queue.delete(latch)
      const [next] = queue
      return next?.open ?? Effect.void
    })
  return {
    take: Effect.flatMap(Effect.acquireRelease(Effect.sync(join), leave), (latch) => latch.await),
    waiting: () => queue.size - 1,
  }
})
