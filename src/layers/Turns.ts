import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"

/**
 * Gives an effect that waits for the caller's turn, which lasts until its scope closes. First come, first served:
 * with a semaphore, a fiber that calls back to back takes the permit again before any waiter wakes.
 */
export const make: Effect.Effect<Effect.Effect<void, never, Scope>> = Effect.sync(() => {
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
  return Effect.flatMap(Effect.acquireRelease(Effect.sync(join), leave), (latch) => latch.await)
})
