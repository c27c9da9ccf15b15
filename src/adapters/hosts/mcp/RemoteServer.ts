import * as http from "node:http"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberSet from "effect/FiberSet"
import type { Scope } from "effect/Scope"
import { launchOf } from "../../../domain/mcp/Identity.ts"
import { headersOf } from "../../../domain/mcp/MirroredHeaders.ts"
import { isStateless } from "../../../domain/mcp/Revisions.ts"
import type { HttpEntry } from "../../../domain/mcp/ServersFile.ts"
import { messageOf } from "../../../domain/shared/Errors.ts"
import { wholeBytes } from "../WholeText.ts"
import * as HttpBody from "./HttpBody.ts"
import * as Inbox from "./Inbox.ts"
import * as JsonRpc from "./JsonRpc.ts"
import { cancellation, type RequestOptions, ServerError, type Upstream } from "./Upstream.ts"

type Headers = Readonly<Record<string, string | undefined>>

/** Under the five seconds after which servers close a spare connection, which would lose a request sent just then. */
const SPARE_CONNECTION_MILLIS = 3000
const RECONNECT_MILLIS = 1000
const NOTIFY_WITHIN = "5 seconds"
const NEVER_CONNECTED = /^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH)$|CERT/

const isEventStream = (response: http.IncomingMessage): boolean =>
  response.statusCode === 200 && /^text\/event-stream/i.test(response.headers["content-type"] ?? "")

/** A server on Streamable HTTP, in either revision. Not on `fetch`, which gives up on a tool after five minutes. */
export const connect = Effect.fnUntraced(function* (entry: HttpEntry): Effect.fn.Return<Upstream, never, Scope> {
  const launch = launchOf(entry)
  const inbox = yield* Inbox.make
  const client = /^https:/i.test(entry.url) ? yield* Effect.promise(() => import("node:https")) : http
  const agent = new client.Agent({ keepAlive: true, timeout: SPARE_CONNECTION_MILLIS })
  let session: Headers = {}
  let isUnreachable = false
  const failure = (problem: string, unsent = false) => new ServerError({ problem: `${launch[0]} ${problem}`, unsent })

  const exchangeWith = (url: URL, method: string, headers: Headers, body?: string) =>
    Effect.async<http.IncomingMessage, ServerError>((resume) => {
      const all = {
        ...entry.headers,
        accept: "application/json, text/event-stream",
        "content-type": body && "application/json",
        ...headers,
      }
      const given = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined))
      const opened = Either.try(() => client.request(url, { method, agent, headers: given }))
      if (Either.isLeft(opened)) return resume(failure("has a header that HTTP cannot carry", true))
      opened.right
        .once("response", (response) => resume(Effect.succeed(response.on("error", () => {}))))
        .on("error", ({ code = "" }: NodeJS.ErrnoException) => {
          isUnreachable = NEVER_CONNECTED.test(code)
          resume(failure(`cannot be reached (${code})`, isUnreachable))
        })
        .end(body)
      return Effect.sync(() => opened.right.destroy())
    })

  /** Follows one redirect within the origin, as to `/mcp/`. Credentials go nowhere else. */
  const exchange = Effect.fnUntraced(function* (method: string, headers: Headers, body?: string) {
    const url = new URL(entry.url)
    const response = yield* exchangeWith(url, method, headers, body)
    const {
      statusCode,
      headers: { location = "" },
    } = response
    const isMoved = (statusCode === 307 || statusCode === 308) && URL.canParse(location, entry.url)
    if (!isMoved || new URL(location, url).origin !== url.origin) return response
    response.resume()
    return yield* exchangeWith(new URL(location, url), method, headers, body)
  })

  const briefly = (method: string, message?: JsonRpc.Message): Effect.Effect<void> =>
    Effect.suspend(() => exchange(method, session, message && JSON.stringify(message))).pipe(
      Effect.map((response) => response.resume()),
      Effect.timeout(NOTIFY_WITHIN),
      Effect.interruptible,
      Effect.ignore,
    )

  yield* Effect.addFinalizer(() =>
    Effect.ensuring(
      session["mcp-session-id"] === undefined ? Effect.void : briefly("DELETE"),
      Effect.sync(() => agent.destroy()),
    ),
  )
  const fork = yield* FiberSet.makeRuntime<never>()

  const readEvents = (response: http.IncomingMessage, from: HttpBody.Position, about?: JsonRpc.Id) =>
    HttpBody.readEvents(response, from, (text) => inbox.take({ text }, response, about))

  /** Follows a stream through the server's reconnections, for as long as it is wanted and offered. */
  const follow = Effect.fnUntraced(function* (from: HttpBody.Position, about?: JsonRpc.Id) {
    let position = from
    while (about === undefined || inbox.isExpected(about)) {
      const response = yield* exchange("GET", { ...session, "last-event-id": position.lastId })
      if (!isEventStream(response)) return void response.resume()
      position = yield* readEvents(response, position, about)
      yield* Effect.sleep(position.retryMillis ?? RECONNECT_MILLIS)
    }
  })

  const onRefusal = (request: JsonRpc.Request, status: number, text: string | undefined) => {
    const { id, error } = Either.getOrUndefined(JsonRpc.parse({ text }))?.message ?? {}
    // The specification says 404 for a session that has ended, and many servers say 400.
    if (
      session["mcp-session-id"] !== undefined &&
      (status === 404 || (status === 400 && /session/i.test(text ?? "")))
    ) {
      return Effect.sync(() => inbox.close(`${launch[0]} has ended the session`, request.id))
    }
    if (status === 401 || status === 403) {
      return failure(`answered ${status}: give its credentials as headers, since the proxy cannot sign in`, true)
    }
    if (error !== undefined && (status < 500 || id === request.id)) {
      return Effect.sync(() =>
        inbox.settle(request.id, Effect.succeed(JsonRpc.received({ jsonrpc: "2.0", id: request.id, error }))),
      )
    }
    return failure(`answered with HTTP status ${status}`, status < 500)
  }

  const post = Effect.fnUntraced(function* (request: JsonRpc.Request, options: RequestOptions | undefined) {
    const headers = isStateless(request.params) ? headersOf(request, options?.inputSchema) : session
    const response = yield* exchange("POST", headers, JSON.stringify(request))
    const {
      statusCode = 0,
      headers: { "mcp-session-id": sessionId },
    } = response
    if (request.method === "initialize" && typeof sessionId === "string") session = { "mcp-session-id": sessionId }
    if (isEventStream(response)) {
      const position = yield* readEvents(response, {}, request.id)
      if (position.lastId === undefined || !inbox.isExpected(request.id)) return
      yield* Effect.sleep(position.retryMillis ?? RECONNECT_MILLIS)
      return yield* follow(position, request.id)
    }
    const bytes = yield* Effect.mapError(wholeBytes(response), (cause) => failure(`broke off (${messageOf(cause)})`))
    const text = bytes && new TextDecoder().decode(bytes)
    if (statusCode === 200) inbox.take({ text }, response, request.id)
    else yield* onRefusal(request, statusCode, text)
  })

  const request: Upstream["request"] = (message, options) =>
    Effect.suspend(() => {
      let posting: ReturnType<typeof fork> | undefined
      const exchanged = post(message, options).pipe(
        Effect.zipRight(Effect.suspend(() => failure("closed the stream without an answer"))),
        Effect.catchAll((error) =>
          Effect.sync(() =>
            // A server that was down for the handshake needs it again, as after a restart.
            message.method === "initialize" && isUnreachable
              ? inbox.close(error.problem)
              : inbox.settle(message.id, error),
          ),
        ),
      )
      // In 2026-07-28 closing the stream is the cancellation. Before, it must be said.
      const cancel = Effect.sync(() => {
        posting?.unsafeInterruptAsFork(posting.id())
        if (!isStateless(message.params)) fork(briefly("POST", cancellation(message)))
      })
      return inbox
        .expect(message.id, () => {
          posting = fork(exchanged)
        })
        .pipe(
          Effect.tap(({ message: { result } }) => {
            if (message.method !== "initialize" || result === undefined) return
            session = { ...session, "mcp-protocol-version": String(result.protocolVersion) }
          }),
          Effect.onInterrupt(() => cancel),
        )
    })

  const send = (message: JsonRpc.Message): Effect.Effect<void> =>
    Effect.tap(briefly("POST", message), () => {
      if (message.method === "notifications/initialized") fork(Effect.ignore(follow({})))
    })

  return { launch, send, request, listen: inbox.listen, isGone: inbox.isGone }
})
