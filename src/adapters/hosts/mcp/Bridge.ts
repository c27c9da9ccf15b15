import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Scope from "effect/Scope"
import { isStateless, onBehalfOf } from "../../../domain/mcp/Revisions.ts"
import * as ForNewerClient from "./ForNewerClient.ts"
import * as ForOlderClient from "./ForOlderClient.ts"
import * as JsonRpc from "./JsonRpc.ts"
import { ask, type Channel, type Listener, type RequestOptions, type ServerError } from "./Upstream.ts"

/** Whether a server speaks 2026-07-28. It outlives a restart, since some servers exit when they are asked. */
export interface Knowledge {
  isStateless?: boolean
}

/** A server with a handshake may never answer a request that comes before it. */
const PROBE_WITHIN = "10 seconds"

const showsStateless = ({ result, error }: JsonRpc.Message): boolean =>
  result?.supportedVersions !== undefined || error?.code === JsonRpc.CODES.unsupportedRevision

/** Passes everything as it is while client and server are of one era, and translates when they are not. */
export const bridge = Effect.fnUntraced(function* (
  server: Channel,
  known: Knowledge,
): Effect.fn.Return<Channel, never, Scope.Scope> {
  const scope = yield* Effect.scope
  const deciding = yield* Effect.makeSemaphore(1)
  let listener: Listener = () => Effect.void
  let forOlder: Channel | undefined
  let forNewer: Channel | undefined

  const listenTo = (channel: Channel): Channel => {
    channel.listen((initiative, about) => listener(initiative, about))
    return channel
  }
  listenTo(server)

  const initialize = Effect.fnUntraced(function* (request: JsonRpc.Request) {
    const response = yield* Effect.either(server.request(request))
    if (Either.isRight(response) && response.right.message.result !== undefined) {
      forNewer = undefined
      listenTo(server)
      return response.right
    }
    const discovery = ask(server, "server/discover", { _meta: ForOlderClient.envelopeFrom(request.params) })
    const discovered = Either.getOrUndefined(yield* Effect.either(Effect.timeout(discovery, PROBE_WITHIN)))?.result
    if (discovered?.supportedVersions === undefined) return yield* response
    forOlder = listenTo(yield* Scope.extend(ForOlderClient.make(server, request.params, discovered), scope))
    return yield* forOlder.request(request)
  })

  /** The server's answer to `server/discover`, if it speaks 2026-07-28. */
  const discover = Effect.fnUntraced(function* (request: JsonRpc.Request) {
    if (known.isStateless === false) return undefined
    const response = Either.getOrUndefined(yield* Effect.either(Effect.timeout(server.request(request), PROBE_WITHIN)))
    // Silence may only mean that the server is slow to start, so it is not remembered.
    if (response !== undefined || server.isGone()) known.isStateless = showsStateless(response?.message ?? request)
    return known.isStateless ? response : undefined
  })

  const channelFor = Effect.fnUntraced(function* ({ params }: JsonRpc.Request) {
    if (known.isStateless === undefined && forNewer === undefined) {
      yield* discover(JsonRpc.request("server/discover", onBehalfOf(params)))
    }
    if (known.isStateless) return server
    forNewer ??= listenTo(yield* Scope.extend(ForNewerClient.make(server, params), scope))
    return forNewer
  }, deciding.withPermits(1))

  const request = (
    message: JsonRpc.Request,
    options?: RequestOptions,
  ): Effect.Effect<JsonRpc.Received, ServerError> => {
    if (message.method === "initialize") return initialize(message)
    if (!isStateless(message.params)) return (forOlder ?? server).request(message, options)
    // A client that speaks both falls back on the handshake, which needs no translation.
    if (message.method === "server/discover" && options?.translate !== true && forNewer === undefined) {
      return Effect.map(discover(message), (response) => response ?? JsonRpc.noMethod(message))
    }
    if (known.isStateless) return server.request(message, options)
    return Effect.flatMap(channelFor(message), (channel) => channel.request(message, options))
  }

  return {
    request,
    send: (message) => Effect.suspend(() => (forOlder ?? forNewer ?? server).send(message)),
    listen: (next) => {
      listener = next
    },
    isGone: server.isGone,
  }
})
