import * as Clock from "effect/Clock"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import type * as Scope from "effect/Scope"
import Pg from "pg"
import type { Store } from "../services/ledger/Store.ts"

export const CHANNEL = "lodestar"

/**
 * `Store.watch` over LISTEN. The driver's own `listen` never notices a lost connection, so this keeps one of its own.
 * Watchers also wake every `poll`, which covers the time without one, and poolers that drop notifications.
 */
export const make = Effect.fnUntraced(function* (
  config: Pg.ClientConfig,
  poll: Duration.Duration,
): Effect.fn.Return<Store["Type"]["watch"], never, Scope.Scope> {
  const watchers = new Set<Effect.Latch>()
  const wake = (): void => watchers.forEach((watcher) => watcher.unsafeOpen())

  const listen = Effect.gen(function* () {
    const lost = yield* Effect.makeLatch()
    const client = yield* Effect.acquireRelease(
      Effect.try(() => new Pg.Client(config)),
      ({ connection }) => Effect.sync(() => connection.stream.destroy()),
    )
    client.on("error", () => lost.unsafeOpen()).on("notification", wake)
    yield* Effect.tryPromise(() => client.connect())
    const subscribe = Effect.tryPromise(() => client.query(`LISTEN ${CHANNEL}`))
    yield* subscribe
    // Whatever was announced while nobody listened is lost.
    wake()
    // Saying it again changes nothing, and shows that the line is alive.
    yield* Effect.raceFirst(lost.await, Effect.forever(Effect.delay(subscribe, poll)))
  })

  const wanted = yield* Effect.makeLatch()
  yield* Effect.scoped(listen).pipe(
    Effect.ignore,
    Effect.repeat(Schedule.jittered(Schedule.spaced("500 millis"))),
    wanted.whenOpen,
    Effect.withClock(Clock.make()),
    Effect.interruptible,
    Effect.forkScoped,
  )

  return Effect.gen(function* () {
    const watcher = yield* Effect.acquireRelease(
      Effect.tap(Effect.makeLatch(), (latch) => watchers.add(latch)),
      (latch) => Effect.sync(() => watchers.delete(latch)),
    )
    yield* wanted.open
    return Effect.zipRight(Effect.timeoutOption(watcher.await, poll), watcher.close)
  })
})
