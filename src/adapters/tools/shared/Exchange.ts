import { type Agent, IncomingMessage } from "node:http"
import { pipeline, type Readable, type Transform } from "node:stream"
import * as zlib from "node:zlib"
import * as HttpBody from "@effect/platform/HttpBody"
import * as HttpClient from "@effect/platform/HttpClient"
import * as HttpClientRequest from "@effect/platform/HttpClientRequest"
import type { HttpMethod } from "@effect/platform/HttpMethod"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import * as Stream from "effect/Stream"
import { dialledHost, EVERYWHERE } from "../../../domain/shared/Address.ts"
import { AdapterFailed, type AdapterRefused } from "./AdapterError.ts"
import * as Bounded from "./Bounded.ts"
import * as Network from "./Network.ts"
import type { Scrubber } from "./Scrub.ts"

export interface Request {
  readonly tool: string
  readonly method: HttpMethod
  readonly url: URL
  /** With lower-case names. */
  readonly headers: Readonly<Record<string, string | Redacted.Redacted>>
  readonly body?: string | undefined
  /** Called once the connection is up, from when the server may get the request. */
  readonly sending?: (() => void) | undefined
}

/** All of it is scrubbed. */
export interface Reply extends Bounded.Text {
  readonly status: number
  readonly headers: Readonly<Record<string, string>>
}

/** One request on a connection of its own. It follows no redirect. */
export type Exchange = (request: Request) => Effect.Effect<Reply, AdapterFailed | AdapterRefused>

const DECODERS = new Map<string, () => Transform>([
  ["gzip", zlib.createGunzip],
  ["x-gzip", zlib.createGunzip],
  ["deflate", zlib.createInflate],
  ["br", zlib.createBrotliDecompress],
])

/** Ends by destroying the source. Closing its iterator would wait for a read, which a stalled server never answers. */
const read = (source: Readable): Stream.Stream<Uint8Array, unknown> => {
  const chunks: AsyncIterator<Uint8Array> = source[Symbol.asyncIterator]()
  const closing = { next: () => chunks.next(), return: async () => ({ done: true as const, value: source.destroy() }) }
  return Stream.fromAsyncIterable({ [Symbol.asyncIterator]: () => closing }, (error) => error)
}

const bodyOf = (message: IncomingMessage, method: HttpMethod): Stream.Stream<Uint8Array, unknown> => {
  const encoding = message.headers["content-encoding"]?.toLowerCase() || "identity"
  const isEmpty = [101, 204, 304].includes(message.statusCode ?? 0) || message.headers["content-length"] === "0"
  if (method === "HEAD" || isEmpty) return Stream.empty
  if (encoding === "identity") return read(message)
  const decoder = DECODERS.get(encoding)
  // Bytes that are not decoded cannot be scrubbed.
  if (decoder === undefined) return Stream.fail(`the reply has the unknown encoding "${encoding}"`)
  return read(pipeline(message, decoder(), () => {}))
}

/** Tells when the agent's connection is up, and closes it with the scope, even if the server has upgraded it. */
const watch = (agent: Agent, event: string, connected: () => void) =>
  Effect.suspend(() => {
    const connect = agent.createConnection.bind(agent)
    let socket: ReturnType<typeof connect>
    agent.createConnection = (...options) => {
      socket = connect(...options)
      return socket?.once(event, connected)
    }
    return Effect.addFinalizer(() => Effect.sync(() => socket?.destroy()))
  })

export const make = (pin: Network.Pin, scrubber: Scrubber, maxBytes: number): Exchange =>
  Effect.fnUntraced(
    function* ({ tool, method, url, headers, body, sending = () => {} }: Request) {
      const failed = (cause: unknown): AdapterFailed =>
        new AdapterFailed({ tool, problem: scrubber.text(`${url.host}: ${Network.explain(cause)}`) })
      const agent = yield* NodeHttpClient.makeAgent({ lookup: yield* pin(tool, dialledHost(url)) })
      yield* watch(agent.http, "connect", sending)
      yield* watch(agent.https, "secureConnect", sending)
      const client = yield* Effect.provideService(NodeHttpClient.make, NodeHttpClient.HttpAgent, agent)
      const request = HttpClientRequest.make(method)(url.href).pipe(
        HttpClientRequest.setBody(
          body === undefined ? HttpBody.empty : HttpBody.text(body, "text/plain; charset=utf-8"),
        ),
        HttpClientRequest.setHeaders({ "user-agent": "lodestar", "accept-encoding": "gzip, br" }),
        HttpClientRequest.setHeaders(Record.map(headers, (it) => (Redacted.isRedacted(it) ? Redacted.value(it) : it))),
      )
      const response = yield* Effect.mapError(HttpClient.withScope(client).execute(request), (it) => failed(it.cause))
      // The client's own stream ends quietly if the connection broke before the first read. Node's reports it.
      const message = Predicate.hasProperty(response, "source") ? response.source : undefined
      if (!(message instanceof IncomingMessage)) return yield* Effect.dieMessage("the response is not Node's")
      const text = yield* Effect.mapError(Bounded.text(bodyOf(message, method), maxBytes, scrubber), failed)
      const shown = Object.entries(response.headers).filter(([name]) => name !== "set-cookie")
      return {
        ...text,
        status: response.status,
        headers: Object.fromEntries(shown.map(([name, value]) => [scrubber.text(name), scrubber.text(value)])),
      }
    },
    Effect.scoped,
    // The client would put the URL and the headers in a span, and send the trace's id to the server.
    Effect.withTracerEnabled(false),
  )

const MAX_API_REPLY_BYTES = 64 * 1024

/** For an API at one address that only the operator chooses, and that takes a bearer token. */
export const api = (base: string, token: Redacted.Redacted, scrubber: Scrubber) =>
  Effect.map(Network.pinning(EVERYWHERE), (pin) => {
    const exchange = make(pin, scrubber, MAX_API_REPLY_BYTES)
    const authorization = Redacted.make(`Bearer ${Redacted.value(token)}`)
    return (path: string, request: Omit<Request, "url">) =>
      exchange({
        ...request,
        url: new URL(`${base.replace(/\/$/, "")}/${path}`),
        headers: { ...request.headers, authorization },
      })
  })
