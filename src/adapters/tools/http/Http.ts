import type { HttpMethod } from "@effect/platform/HttpMethod"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import * as Tool from "../../../domain/kernel/Tool.ts"
import type { ClaimDraft } from "../../../domain/memory/Extractor.ts"
import { HttpSettings } from "../../../domain/policy/settings/Remote.ts"
import { OutcomeUnknown } from "../../../domain/shared/Errors.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import { decodeSettings, InvalidSettings, within } from "../shared/AdapterError.ts"
import * as Credentials from "../shared/Credentials.ts"
import * as Delivery from "../shared/Delivery.ts"
import * as Exchange from "../shared/Exchange.ts"
import * as Network from "../shared/Network.ts"
import * as Scrub from "../shared/Scrub.ts"
import * as Input from "./Input.ts"
import { follow } from "./Redirects.ts"

export type Options = typeof HttpSettings.Encoded
type Settings = typeof HttpSettings.Type

const Response = Schema.Struct({
  url: Schema.String,
  status: Schema.Number,
  headers: Schema.Record({ key: Schema.String, value: Schema.String }),
  body: Schema.String,
  body_truncated: Schema.Boolean,
  /** The URLs that redirected, in order. */
  redirect_chain: Schema.Array(Schema.String),
  /** Whether the last request carried a credential. */
  authenticated: Schema.Boolean,
})
export type Response = typeof Response.Type

const summary = ({ url, status, body }: Response): string => `${url} answered ${status}: ${shorten(body, 500)}`

/** The server answered with an error status. */
export class HttpRejected extends Schema.TaggedError<HttpRejected>()("HttpRejected", {
  tool: Schema.String,
  response: Response,
}) {
  override get message(): string {
    return `${this.tool} failed: ${summary(this.response)}`
  }
}

const claims = ({ url, status, body }: Response): Array<ClaimDraft> => [
  { statement: `${new URL(url).origin} answered a request with status ${status}`, quality: "direct_observation" },
  ...(body === "" ? [] : [{ statement: body, source: url }]),
]

const readCredentials = Effect.fnUntraced(function* (settings: Settings) {
  const invalid = (problem: string): InvalidSettings => new InvalidSettings({ adapter: "http", problem })
  const reserved = settings.fetch_headers.find((name) => Input.isReserved(settings, name))
  if (reserved !== undefined) return yield* invalid(`fetch_headers may not include ${reserved}`)
  return yield* Effect.forEach(
    settings.credentials,
    Effect.fnUntraced(function* ({ origin, value, header, prefix }) {
      if (Input.urlProblem(settings, origin) !== undefined) {
        return yield* invalid(`there is a credential for ${origin}, which is not among the origins`)
      }
      const secret = yield* Credentials.readToken("http", value)
      const name = header.toLowerCase()
      const scheme = (prefix ?? (name === "authorization" ? "Bearer" : "")).trim()
      const line = Redacted.make(`${scheme}${/\w$/.test(scheme) ? " " : ""}${Redacted.value(secret)}`)
      return { origin: Input.originOf(origin), name, secret, line }
    }),
  )
})

interface Call {
  readonly url: string
  readonly method?: HttpMethod | undefined
  readonly headers?: Readonly<Record<string, string>> | undefined
  readonly body?: string | undefined
}

export const make = Effect.fnUntraced(function* (settings: Settings) {
  const credentials = yield* readCredentials(settings)
  const scrubber = Scrub.make(credentials.map(({ secret }) => secret))
  const exchange = Exchange.make(yield* Network.pinning(settings.private_ranges), scrubber, settings.max_bytes)

  const send = (tool: string, { method = "GET", body, ...call }: Call, sending?: () => void) => {
    const url = new URL(call.url)
    const headers = Record.mapKeys(call.headers ?? {}, (name) => name.toLowerCase())
    const own = credentials.filter(({ origin }) => origin === url.origin)
    const lines = Object.fromEntries(own.map(({ name, line }) => [name, line]))
    return follow(settings, exchange, { tool, method, url, headers, body, sending }, lines).pipe(
      Effect.map(({ reply, urls, atFirstOrigin, method: last }) => ({
        direct: last === method,
        response: {
          url: urls.at(-1) ?? url.href,
          status: reply.status,
          headers: reply.headers,
          body: reply.text,
          body_truncated: reply.truncated,
          redirect_chain: urls.slice(0, -1),
          authenticated: atFirstOrigin && own.length > 0,
        },
      })),
      within(tool, settings.timeout),
    )
  }

  const common = { output: Response, targets: { url: "url" }, extract: claims } as const

  const fetch = Tool.make({
    ...common,
    name: "http.fetch",
    description: `Reads a page or an API with GET or HEAD, as text. Only these origins: ${settings.origins.join(", ")}`,
    level: "L1",
    // A pin vouches for reading anywhere at its origin. It does not for a write, whose path says what is done.
    pinned: (argument, url) => argument === "url" && Input.urlProblem(settings, url) === undefined,
    input: Input.fetch(settings),
    run: Effect.fnUntraced(function* (call) {
      const { response } = yield* send("http.fetch", call)
      return response.status < 400 ? response : yield* new HttpRejected({ tool: "http.fetch", response })
    }),
  })

  const request = Tool.make({
    ...common,
    name: "http.request",
    description: `Sends a request that changes something. Only these origins: ${settings.origins.join(", ")}`,
    level: "L4",
    input: Input.request(settings),
    run: Effect.fnUntraced(function* (call) {
      const tool = "http.request"
      const { response, direct } = yield* Delivery.attempt(tool, (sending) => send(tool, call, sending))
      if (response.status >= 200 && response.status < 300) return response
      // Only a 4xx to the write itself says that nothing happened.
      return yield* direct && response.status >= 400 && response.status < 500
        ? new HttpRejected({ tool, response })
        : new OutcomeUnknown({ tool, problem: summary(response) })
    }),
  })

  const tools: ReadonlyArray<Tool.Any> = settings.methods.length === 0 ? [fetch] : [fetch, request]
  return { fetch, request, tools }
})

/** Requests to the origins that the operator has pinned. */
export class Http extends Context.Tag("effect-lodestar/Http")<Http, Effect.Effect.Success<ReturnType<typeof make>>>() {}

export const layer = (options: Options): Layer.Layer<Http, InvalidSettings> =>
  Layer.effect(Http, Effect.flatMap(decodeSettings("http", HttpSettings, options), make))
