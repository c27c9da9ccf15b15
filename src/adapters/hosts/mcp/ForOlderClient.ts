import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import type { Scope } from "effect/Scope"
import { translatable } from "../../../domain/mcp/Capabilities.ts"
import * as Revisions from "../../../domain/mcp/Revisions.ts"
import type * as Json from "../../../domain/shared/Json.ts"
import * as JsonRpc from "./JsonRpc.ts"
import { type Channel, type Listener, RESUBSCRIBE, type RequestOptions } from "./Upstream.ts"

const { META, objectAt } = Revisions

const MAX_ROUNDS = 32

/** What an `initialize` request says of its client, as 2026-07-28 has every request say it. */
export const envelopeFrom = (initialize: Json.JsonObject | undefined): Json.JsonObject => ({
  [META.version]: Revisions.STATELESS_REVISION,
  [META.capabilities]: translatable(objectAt(initialize, "capabilities")),
  ...(initialize?.clientInfo !== undefined && { [META.client]: initialize.clientInfo }),
})

const plain = (result: Json.JsonObject): Json.JsonObject =>
  Revisions.withoutMeta(Revisions.without(result, "resultType", "ttlMs", "cacheScope"), META.server)

/** Makes a server that only speaks 2026-07-28 answer as one with a handshake would. */
export const make = Effect.fnUntraced(function* (
  server: Channel,
  initialize: Json.JsonObject | undefined,
  discovered: Json.JsonObject,
): Effect.fn.Return<Channel, never, Scope> {
  const subscriptions = yield* FiberMap.make<string>()
  const questions = new Map<unknown, Deferred.Deferred<JsonRpc.Message>>()
  let envelope = envelopeFrom(initialize)
  let listener: Listener = () => Effect.void

  const subscribe = (key: string, notifications: Json.JsonObject): Effect.Effect<unknown> =>
    Effect.suspend(() =>
      server.request(JsonRpc.request("subscriptions/listen", { notifications, _meta: envelope })),
    ).pipe(Effect.retry(RESUBSCRIBE), Effect.ignore, FiberMap.run(subscriptions, key))

  const askClient = Effect.fnUntraced(function* (wanted: Json.JsonObject, about: JsonRpc.Id) {
    const params = objectAt(wanted, "params")
    const question = JsonRpc.request(
      String(wanted.method),
      params.mode === "url" ? { elicitationId: JsonRpc.ownId(), ...params } : params,
    )
    const reply = yield* Deferred.make<JsonRpc.Message>()
    questions.set(question.id, reply)
    return yield* listener(JsonRpc.received(question), about).pipe(
      Effect.zipRight(reply),
      Effect.ensuring(Effect.sync(() => questions.delete(question.id))),
    )
  })

  /** Each request for more input is put to the client as a request of the server's own. */
  const converse = Effect.fnUntraced(function* (request: JsonRpc.Request, options: RequestOptions | undefined) {
    let round: JsonRpc.Request = { ...request, params: Revisions.withMeta(request.params, envelope) }
    for (let rounds = 0; rounds < MAX_ROUNDS; rounds++) {
      const { result, error } = (yield* server.request(round, options)).message
      if (result === undefined) return JsonRpc.received({ jsonrpc: "2.0", id: request.id, error })
      if (result.resultType !== "input_required") return JsonRpc.answer(request, plain(result))
      const wanted = objectAt(result, "inputRequests")
      const responses: Array<[string, Json.Json]> = []
      for (const key of Object.keys(wanted)) {
        const reply = yield* askClient(objectAt(wanted, key), request.id)
        if (reply.result === undefined) return JsonRpc.received({ jsonrpc: "2.0", id: request.id, error: reply.error })
        responses.push([key, reply.result])
      }
      round = JsonRpc.request(request.method, {
        ...Revisions.withMeta(request.params, envelope),
        ...(responses.length > 0 && { inputResponses: Object.fromEntries(responses) }),
        ...(result.requestState !== undefined && { requestState: result.requestState }),
      })
    }
    return JsonRpc.failure(request.id, JsonRpc.CODES.internal, `The server asked for input ${MAX_ROUNDS} times`)
  })

  const request: Channel["request"] = (message, options) => {
    const { method, params } = message
    const done = (result: Json.JsonObject = {}) => Effect.succeed(JsonRpc.answer(message, result))
    const uri = String(params?.uri)
    switch (method) {
      case "initialize":
        return done({
          protocolVersion: Revisions.agreedRevision(params),
          capabilities: translatable(objectAt(discovered, "capabilities")),
          serverInfo: objectAt(discovered, "_meta")[META.server] ?? { name: "unnamed", version: "0" },
          ...(discovered.instructions !== undefined && { instructions: discovered.instructions }),
        })
      case "ping":
        return done()
      case "logging/setLevel":
        envelope = { ...envelope, [META.logLevel]: String(params?.level) }
        return done()
      case "resources/subscribe":
        return Effect.zipRight(subscribe(`uri ${uri}`, { resourceSubscriptions: [uri] }), done())
      case "resources/unsubscribe":
        return Effect.zipRight(FiberMap.remove(subscriptions, `uri ${uri}`), done())
      default:
        return converse(message, options)
    }
  }

  return {
    request,
    send: (message) => {
      if (message.method === "notifications/initialized") {
        return subscribe("lists", Object.fromEntries(Object.values(Revisions.LIST_CHANGES).map((flag) => [flag, true])))
      }
      const reply = message.method === undefined ? questions.get(message.id) : undefined
      return reply === undefined ? Effect.void : Deferred.succeed(reply, message)
    },
    listen: (next) => {
      listener = next
      server.listen(({ message }, about) =>
        message.method === "notifications/subscriptions/acknowledged"
          ? Effect.void
          : next(
              JsonRpc.received({ ...message, params: Revisions.withoutMeta(message.params, META.subscription) }),
              about,
            ),
      )
    },
    isGone: server.isGone,
  }
})
