import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import * as JsonRpc from "./JsonRpc.ts"
import { ask, type Channel, type Listener, ServerError } from "./Upstream.ts"

const MAX_RESTARTS = 10
const WITHIN_MILLIS = 60_000

/** Under which key a request's effect on the session is kept, to be made again after a restart. */
const stateKeyOf = ({ method, params }: JsonRpc.Request): string | undefined => {
  if (method === "initialize" || method === "logging/setLevel") return method
  return method === "resources/subscribe" || method === "resources/unsubscribe" ? `uri ${params?.uri}` : undefined
}

export interface Supervised extends Channel {
  readonly generation: () => number
  /** Starts the server unless it is running. */
  readonly start: Effect.Effect<unknown, ServerError>
}

/** Opens the server anew when a request finds it gone, and repeats the client's handshake. No call is ever repeated. */
export const supervise = Effect.fnUntraced(function* (
  title: string,
  open: Effect.Effect<Channel, ServerError, Scope.Scope>,
): Effect.fn.Return<Supervised, never, Scope.Scope> {
  const outer = yield* Effect.scope
  const starting = yield* Effect.makeSemaphore(1)
  const state = new Map<string, JsonRpc.Request>()
  let current: { readonly channel: Channel; readonly scope: Scope.CloseableScope } | undefined
  let listener: Listener = () => Effect.void
  let startedAt: Array<number> = []
  let starts = 0

  const running = (): Channel | undefined => (current?.channel.isGone() === false ? current.channel : undefined)

  const resume = Effect.fnUntraced(function* (channel: Channel) {
    channel.listen((initiative, about) => listener(initiative, about))
    for (const { method, params = {} } of state.values()) {
      yield* ask(channel, method, params)
      if (method === "initialize") yield* channel.send(JsonRpc.notification("notifications/initialized", {}))
    }
  })

  const reopen = Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis
    startedAt = startedAt.filter((time) => now - time < WITHIN_MILLIS)
    if (startedAt.length > MAX_RESTARTS) {
      return yield* new ServerError({ problem: `${title} keeps stopping; try again in a minute`, unsent: true })
    }
    startedAt.push(now)
    if (current !== undefined) {
      yield* Effect.logWarning(`Restarting ${title}`)
      yield* Scope.close(current.scope, Exit.void)
    }
    const scope = yield* Scope.fork(outer, ExecutionStrategy.sequential)
    const channel = yield* Scope.extend(open, scope).pipe(
      Effect.tap(resume),
      Effect.mapError(({ problem }) => new ServerError({ problem, unsent: true })),
      Effect.onError(() => Scope.close(scope, Exit.void)),
    )
    starts++
    current = { channel, scope }
    return channel
  })

  const orElse = (other: Effect.Effect<Channel, ServerError>): Effect.Effect<Channel, ServerError> =>
    Effect.suspend(() => {
      const channel = running()
      return channel === undefined ? other : Effect.succeed(channel)
    })
  const start = orElse(starting.withPermits(1)(orElse(reopen)))

  const remember = (request: JsonRpc.Request): void => {
    const key = stateKeyOf(request)
    if (key === undefined) return
    if (request.method === "resources/unsubscribe") state.delete(key)
    else state.set(key, request)
  }

  return {
    start,
    generation: () => 2 * starts + (running() === undefined ? 1 : 0),
    send: (message) => Effect.suspend(() => running()?.send(message) ?? Effect.void),
    request: (request, options) => {
      const attempt = Effect.flatMap(start, (channel) => channel.request(request, options))
      if (request.method === "tools/call") return attempt
      return attempt.pipe(
        Effect.retry({ times: 1, while: ({ unsent }) => unsent === true && current?.channel.isGone() === true }),
        Effect.ensuring(Effect.sync(() => remember(request))),
      )
    },
    listen: (next) => {
      listener = next
    },
    isGone: () => running() === undefined,
  }
})
