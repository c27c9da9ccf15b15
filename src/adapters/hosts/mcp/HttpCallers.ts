import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Schedule from "effect/Schedule"
import * as Scope from "effect/Scope"
import { randomHex } from "../../../domain/shared/Hash.ts"
import * as Conversation from "./Conversation.ts"
import * as HttpStreams from "./HttpStreams.ts"
import type { Upstream } from "./Upstream.ts"

/** One client on HTTP. It has servers of its own, since a server keeps roots, subscriptions and state for its client. */
export interface Caller {
  /** Its `Mcp-Session-Id`, if it made a handshake. */
  readonly key: string
  /** What its session in the record is found by. No two callers have the same one at once. */
  readonly identity: string
  readonly conversation: Conversation.Conversation
  readonly streams: HttpStreams.Streams
  readonly scope: Scope.CloseableScope
  lastActive: number
  /** Whether it has sent any request but `server/discover`. */
  hasWorked: boolean
}

export const MAX_CALLERS = 32
const IDLE_MILLIS = 60 * 60_000
const TEND_EVERY = "15 seconds"

export const make = Effect.fnUntraced(function* (
  settings: Conversation.Settings,
  connect: Effect.Effect<ReadonlyArray<Upstream>, never, Scope.Scope>,
) {
  const outer = yield* Effect.scope
  const admitting = yield* Effect.makeSemaphore(1)
  const withSession = new Map<string, Caller>()
  const stateless = new Map<string, Caller>()
  const all = (): Array<Caller> => [...withSession.values(), ...stateless.values()]
  const idle = (): Array<Caller> =>
    all()
      .filter(({ streams }) => streams.isIdle())
      .sort((a, b) => a.lastActive - b.lastActive)

  const dismiss = (caller: Caller): Effect.Effect<void> =>
    Effect.suspend(() => {
      withSession.delete(caller.key)
      stateless.delete(caller.key)
      caller.streams.close()
      return Effect.asVoid(Effect.forkIn(Effect.uninterruptible(Scope.close(caller.scope, Exit.void)), outer))
    })

  /** Undefined if there is no room, even after the caller that has been idle longest is dismissed. */
  const admit = Effect.fnUntraced(function* (among: Map<string, Caller>, key: string, name: string) {
    const [longestIdle] = idle()
    if (all().length >= MAX_CALLERS) {
      if (longestIdle === undefined) return undefined
      yield* dismiss(longestIdle)
    }
    let identity = name
    for (let place = 2; all().some((it) => it.identity === identity); place++) identity = `${name} ${place}`
    const scope = yield* Scope.fork(outer, ExecutionStrategy.sequential)
    const streams = HttpStreams.make(among === withSession)
    const conversation = yield* connect.pipe(
      Effect.flatMap((servers) =>
        Conversation.make(settings, { servers, toClient: streams.toClient, caller: identity }),
      ),
      Scope.extend(scope),
    )
    const caller: Caller = {
      key,
      identity,
      conversation,
      streams,
      scope,
      lastActive: yield* Clock.currentTimeMillis,
      hasWorked: false,
    }
    among.set(key, caller)
    return caller
  })

  const tend = Effect.flatMap(Clock.currentTimeMillis, (now) => {
    for (const caller of all()) {
      caller.streams.keepAlive()
      if (!caller.streams.isIdle()) caller.lastActive = now
    }
    return Effect.forEach(
      idle().filter(({ lastActive }) => now - lastActive > IDLE_MILLIS),
      dismiss,
    )
  })
  yield* Effect.forkScoped(Effect.schedule(tend, Schedule.spaced(TEND_EVERY)))

  return {
    /** For a client that has just sent `initialize`. */
    open: Effect.fnUntraced(function* (name: string) {
      // A client that speaks both eras has first asked whether the servers speak the newer.
      const asking = stateless.get(name)
      if (asking?.hasWorked === false && asking.streams.isIdle()) yield* dismiss(asking)
      return yield* admit(withSession, yield* randomHex(24), name)
    }, admitting.withPermits(1)),
    /** For a client of 2026-07-28, which only its name tells from others. */
    named: (name: string) =>
      admitting.withPermits(1)(
        Effect.suspend(() =>
          stateless.has(name) ? Effect.succeed(stateless.get(name)) : admit(stateless, name, name),
        ),
      ),
    find: (sessionId: string): Caller | undefined => withSession.get(sessionId),
    dismiss,
  }
})
