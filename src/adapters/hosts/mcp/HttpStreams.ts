import type { ServerResponse } from "node:http"
import * as Effect from "effect/Effect"
import { CONTENT_METHODS, isStateless, META, objectAt, withMeta } from "../../../domain/mcp/Revisions.ts"
import type * as Json from "../../../domain/shared/Json.ts"
import * as JsonRpc from "./JsonRpc.ts"
import type { Listener } from "./Upstream.ts"

/** One caller's open HTTP responses, and which of them each message goes out on. */
export interface Streams {
  /** Makes `response` the stream of a request, and gives the request as it is to be passed on. */
  readonly attach: (request: JsonRpc.Request, response: ServerResponse) => JsonRpc.Request
  /** Ends a request's stream, if its response has not. */
  readonly detach: (id: JsonRpc.Id, response: ServerResponse) => void
  readonly has: (id: JsonRpc.Id) => boolean
  /** Makes `response` the stream for what belongs to no request, in place of any other. */
  readonly standBy: (response: ServerResponse) => void
  readonly toClient: Listener
  readonly isIdle: () => boolean
  /** Keeps clients and relays from giving up on a quiet stream. */
  readonly keepAlive: () => void
  readonly close: () => void
}

interface Open {
  readonly request: JsonRpc.Request
  readonly response: ServerResponse
  /** The client's ids and tokens, by those that stand in for them. */
  readonly originals: ReadonlyArray<readonly [string, Json.Json]>
}

const BACKLOG = 100
/** A client that has stopped reading is cut off, so that it cannot hold up its servers or fill the memory. */
const MAX_UNREAD_BYTES = 128 * 2 ** 20

const { noMethod, headerMismatch, missingCapability, unsupportedRevision } = JsonRpc.CODES

const statusOf = ({ method, params }: JsonRpc.Request, { error }: JsonRpc.Message): number => {
  if (error === undefined || !isStateless(params)) return 200
  // A 400 with no error of 2026-07-28's own is what sends a client back to the handshake.
  if (error.code === noMethod) return method === "server/discover" ? 400 : 404
  return [headerMismatch, missingCapability, unsupportedRevision].some((code) => code === error.code) ? 400 : 200
}

export const sendJson = (response: ServerResponse, status: number, text: string): void =>
  void response.writeHead(status, { "content-type": "application/json" }).end(text)

const stream = (response: ServerResponse, text: string): void => {
  if (response.writableEnded || response.destroyed) return
  if (!response.headersSent) {
    response.writeHead(200, {
      "content-type": "text/event-stream",
      "cache-control": "no-cache",
      "x-accel-buffering": "no",
    })
  }
  response.write(text)
  if (response.writableLength > MAX_UNREAD_BYTES) response.destroy()
}

const COMMENT = ":\n\n"
const event = (text: string): string => `event: message\ndata: ${text}\n\n`
const tokenOf = ({ params }: JsonRpc.Request): Json.Json | undefined => objectAt(params, "_meta").progressToken

/** Without a session, clients that share a caller's servers may use the same ids and progress tokens at once. */
const disguised = (request: JsonRpc.Request): Omit<Open, "response"> => {
  const [id, progressToken, token] = [JsonRpc.ownId(), JsonRpc.ownId(), tokenOf(request)]
  const params = token === undefined ? request.params : withMeta(request.params, { progressToken })
  return {
    request: { ...request, id, params },
    originals: [
      [id, request.id],
      [progressToken, token ?? null],
    ],
  }
}

export const make = (hasSession: boolean): Streams => {
  const open = new Map<unknown, Open>()
  let standing: ServerResponse | undefined
  let backlog: Array<string> = []

  const streamFor = (message: JsonRpc.Message, about: JsonRpc.Id | undefined): Open | undefined => {
    const { method, params } = message
    const named = open.get(objectAt(params, "_meta")[META.subscription] ?? about)
    if (method === undefined || (named !== undefined && !named.response.destroyed)) return named
    const live = [...open.values()].filter(({ response }) => !response.destroyed)
    if (method === "notifications/progress")
      return live.find(({ request }) => tokenOf(request) === params?.progressToken)
    // A server on stdio does not say which request its question or its log line belongs to.
    if (method !== "notifications/message" && !JsonRpc.isRequest(message)) return undefined
    const working = live.filter(({ request }) => [...CONTENT_METHODS, "tasks/result"].includes(request.method))
    return hasSession || working.length === 1 ? working.at(-1) : undefined
  }

  const deliver = ({ message, text }: JsonRpc.Received, about: JsonRpc.Id | undefined): void => {
    const target = streamFor(message, about)
    if (target === undefined) {
      if (!hasSession || message.method === undefined) return
      if (standing?.destroyed === false) stream(standing, event(text))
      else backlog = [...backlog.slice(1 - BACKLOG), text]
      return
    }
    const { request, response, originals } = target
    const restored = originals.reduce((all, [own, original]) => JsonRpc.restoring(all, own, original), text)
    if (message.method === undefined && !response.headersSent) sendJson(response, statusOf(request, message), restored)
    else stream(response, event(restored))
    if (message.method === undefined) detach(request.id, response)
  }

  const detach: Streams["detach"] = (id, response) => {
    if (open.get(id)?.response !== response) return
    open.delete(id)
    stream(response, "")
    response.end()
  }

  return {
    attach: (request, response) => {
      const passed = hasSession ? { request, originals: [] } : disguised(request)
      open.set(passed.request.id, { ...passed, response })
      if (hasSession && request.method !== "initialize") stream(response, "")
      return passed.request
    },
    detach,
    has: (id) => open.has(id),
    standBy: (response) => {
      standing?.end()
      standing = response
      stream(response, COMMENT + backlog.map(event).join(""))
      backlog = []
    },
    toClient: (received, about) => Effect.sync(() => deliver(received, about)),
    isIdle: () => open.size === 0 && standing?.destroyed !== false,
    keepAlive: () => {
      for (const response of [standing, ...Array.from(open.values(), (it) => it.response)]) {
        if (response !== undefined) stream(response, COMMENT)
      }
    },
    close: () => {
      standing?.end()
      for (const { request, response } of [...open.values()]) detach(request.id, response)
    },
  }
}
