import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import { objectsAt, onBehalfOf } from "../../../domain/mcp/Revisions.ts"
import { messageOf } from "../../../domain/shared/Errors.ts"
import type * as Json from "../../../domain/shared/Json.ts"
import type { Folders } from "../../../domain/shared/Paths.ts"
import * as JsonRpc from "./JsonRpc.ts"

export class ServerError extends Schema.TaggedError<ServerError>()("ServerError", {
  problem: Schema.String,
  /** Set when it is certain that the server did not act on the request. */
  unsent: Schema.optional(Schema.Boolean),
}) {
  override get message(): string {
    return `The MCP server ${this.problem}`
  }
}

/** Takes a server's own request or notification. `about` is the request that it came with, where that is known. */
export type Listener = (initiative: JsonRpc.Received, about?: JsonRpc.Id) => Effect.Effect<void>

export interface RequestOptions {
  /** The called tool's, which says which arguments HTTP repeats in headers. */
  readonly inputSchema?: Json.JsonObject
  /** Answer `server/discover` even for a server that only has the handshake. */
  readonly translate?: boolean
}

/** A way to talk to one server. */
export interface Channel {
  readonly send: (message: JsonRpc.Message) => Effect.Effect<void>
  /** Sends a request and waits for its response, however long that takes. Interrupting it tells the server to stop. */
  readonly request: (request: JsonRpc.Request, options?: RequestOptions) => Effect.Effect<JsonRpc.Received, ServerError>
  /** Replaces the listener. It must not wait for the server, whose further messages wait for it. */
  readonly listen: (listener: Listener) => void
  /** Whether the process, or the HTTP session, has ended. */
  readonly isGone: () => boolean
}

/** A server behind the proxy. */
export interface Upstream extends Channel {
  /** Its name in the servers file. */
  readonly name?: string | undefined
  /** Its command line or its address. */
  readonly launch: ReadonlyArray<string>
  /** Tells it from a server with the same `launch` and other settings. */
  readonly fingerprint?: string | undefined
  /** Changes when it stops or restarts, after which its tools may be others. */
  readonly generation?: () => number
  /** Where the agent may write through it, and what it reads a relative path against. */
  readonly folders?: Omit<Folders, "project"> | undefined
}

export const titleOf = ({ name, launch }: Upstream): string => name ?? launch.join(" ")

/** How the record names a server, and what a grant is bound to. */
export const labelOf = ({ name, launch, fingerprint }: Upstream): string =>
  [...(name === undefined ? [] : [`${name}:`]), ...launch, ...(fingerprint ? [`#${fingerprint}`] : [])].join(" ")

export const cancellation = ({ id }: JsonRpc.Request): JsonRpc.Message =>
  JsonRpc.notification("notifications/cancelled", { requestId: id })

/** Seldom enough to leave a server that keeps stopping some of its restarts. */
export const RESUBSCRIBE: Schedule.Schedule<number> = Schedule.spaced("10 seconds")

const ANSWER_WITHIN_SECONDS = 30

/** A request of the proxy's own, which unlike a client's cannot wait for ever. */
export const ask = (
  server: Channel,
  method: string,
  params: Json.JsonObject,
  options?: RequestOptions,
): Effect.Effect<JsonRpc.Message, ServerError> =>
  Effect.suspend(() => server.request(JsonRpc.request(method, params), options)).pipe(
    Effect.map(({ message }) => message),
    Effect.timeoutFail({
      duration: `${ANSWER_WITHIN_SECONDS} seconds`,
      onTimeout: () => new ServerError({ problem: `did not answer ${method} within ${ANSWER_WITHIN_SECONDS} seconds` }),
    }),
  )

/** The key under which each list comes. */
export const LISTS = {
  "tools/list": "tools",
  "prompts/list": "prompts",
  "resources/list": "resources",
  "resources/templates/list": "resourceTemplates",
  "tasks/list": "tasks",
} as const

const MAX_PAGES = 1000

/** All pages of a list. `params` are those of the client's request that led to it. */
export const listAll = Effect.fnUntraced(function* (
  server: Channel,
  method: keyof typeof LISTS,
  params?: Json.JsonObject,
): Effect.fn.Return<Array<Json.JsonObject>, ServerError> {
  const pages: Array<Array<Json.JsonObject>> = []
  let position: Json.JsonObject = {}
  while (pages.length < MAX_PAGES) {
    const { result, error } = yield* ask(server, method, { ...position, ...onBehalfOf(params) })
    if (error?.code === JsonRpc.CODES.noMethod) return pages.flat()
    if (result === undefined) {
      return yield* new ServerError({ problem: `did not list its ${LISTS[method]} (${messageOf(error)})` })
    }
    pages.push(objectsAt(result, LISTS[method]))
    if (!result.nextCursor) return pages.flat()
    position = { cursor: result.nextCursor }
  }
  return yield* new ServerError({ problem: `lists more than ${MAX_PAGES} pages of ${LISTS[method]}` })
})
