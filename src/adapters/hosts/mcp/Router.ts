import * as Effect from "effect/Effect"
import { offersTasksExtension, withoutTasksExtension } from "../../../domain/mcp/Greeting.ts"
import * as Revisions from "../../../domain/mcp/Revisions.ts"
import type { Kernel } from "../../../services/Kernel.ts"
import type { Ledger } from "../../../services/Ledger.ts"
import type { Session } from "../../../services/Session.ts"
import type { Fleet } from "./Fleet.ts"
import * as JsonRpc from "./JsonRpc.ts"
import * as Reads from "./Reads.ts"
import * as ToolCall from "./ToolCall.ts"
import { ask, RESUBSCRIBE, type ServerError, type Upstream } from "./Upstream.ts"

const { META, objectAt } = Revisions

export interface Means extends ToolCall.Means {
  readonly fleet: Fleet
}

type Response = Effect.Effect<JsonRpc.Received, unknown, Kernel | Ledger | Session>
type Handler = (means: Means, request: JsonRpc.Request, text: string) => Response

const to = (server: Upstream | undefined, request: JsonRpc.Request, what: unknown): Response =>
  server?.request(request) ?? Effect.succeed(Reads.notFound(request, what))

const aboutResource: Handler = ({ library }, request) => {
  const uri = String(request.params?.uri)
  return Effect.flatMap(library.owner(uri, request.params), (server) => to(server, request, uri))
}

const complete: Handler = Effect.fnUntraced(function* ({ fleet, library }, request) {
  const { params } = request
  const ref = objectAt(params, "ref")
  if (fleet.only !== undefined || ref.type !== "ref/prompt") {
    return yield* to(yield* library.owner(String(ref.uri), params), request, ref.uri)
  }
  const { server, name = "" } = (yield* library.prompt(String(ref.name), params)) ?? {}
  return yield* to(server, { ...request, params: { ...params, ref: { ...ref, name } } }, ref.name)
})

/** With several servers the proxy acknowledges for all, and subscribes anew to one that has restarted. */
const listen: Handler = Effect.fnUntraced(
  function* ({ fleet, library, toClient }: Means, request: JsonRpc.Request) {
    if (fleet.only !== undefined) return yield* fleet.only.request(request)
    const notifications = objectAt(request.params, "notifications")
    const uris = Array.isArray(notifications.resourceSubscriptions) ? notifications.resourceSubscriptions : []
    const owners = yield* Effect.forEach(uris, (uri) => library.owner(String(uri), request.params))
    const subscribe = (server: Upstream): Effect.Effect<unknown, ServerError> => {
      const resourceSubscriptions = uris.filter((_, index) => owners[index] === server)
      const params = { ...request.params, notifications: { ...notifications, resourceSubscriptions } }
      return Effect.retry(server.request({ ...request, params }), RESUBSCRIBE)
    }
    const acknowledged = { notifications, _meta: { [META.subscription]: request.id } }
    yield* toClient(JsonRpc.received(JsonRpc.notification("notifications/subscriptions/acknowledged", acknowledged)))
    yield* Effect.forEach(fleet.servers, subscribe, { concurrency: "unbounded" })
    return yield* Effect.never
  },
  (listening, { clientGone }, request) =>
    Effect.raceFirst(
      listening,
      Effect.as(clientGone, JsonRpc.answer(request, { _meta: { [META.subscription]: request.id } })),
    ),
)

const setLevel: Handler = ({ fleet }, request) =>
  fleet.only?.request(request) ??
  Effect.as(
    fleet.gather("logging", (server) => ask(server, request.method, request.params ?? {})),
    JsonRpc.answer(request, {}),
  )

const HANDLERS = new Map<string, Handler>([
  ["tools/call", ToolCall.respond],
  ["resources/read", Reads.resource],
  ["prompts/get", Reads.prompt],
  ["tools/list", ({ toolbox }, request) => toolbox.list(request)],
  ["resources/subscribe", aboutResource],
  ["resources/unsubscribe", aboutResource],
  ["completion/complete", complete],
  ["subscriptions/listen", listen],
  ["logging/setLevel", setLevel],
  ["ping", ({ fleet }, request) => fleet.only?.request(request) ?? Effect.succeed(JsonRpc.answer(request, {}))],
  ...["initialize", "server/discover"].map((method): [string, Handler] => [method, ({ fleet }, it) => fleet.greet(it)]),
  ...(["prompts/list", "resources/list", "resources/templates/list", "tasks/list"] as const).map(
    (method): [string, Handler] => [method, ({ library }, request) => library.list(request, method)],
  ),
  ...["tasks/get", "tasks/result", "tasks/cancel"].map((method): [string, Handler] => [
    method,
    ({ tasks }, request) => tasks.respond(request),
  ]),
])

/** A lax server might take `Tools/Call` or `tools/call ` for the real thing, which would pass the gate by. */
const resemblesOwn = (method: string): boolean =>
  /^\W*(?:tool|resource|prompt|task)s?[\W_]/i.test(method.normalize("NFKC"))

const other: Handler = ({ fleet }, request) =>
  fleet.only === undefined || resemblesOwn(request.method)
    ? Effect.succeed(JsonRpc.noMethod(request))
    : fleet.only.request(request)

/** The response to any request of the client's. Fails with whatever kept it from getting one. */
export const respond: Handler = (means, request, text) => {
  const handler = HANDLERS.get(request.method) ?? other
  if (!Revisions.isStateless(request.params)) return handler(means, request, text)
  const meta = objectAt(request.params, "_meta")
  if (meta[META.version] !== Revisions.STATELESS_REVISION) {
    const data = { supported: [Revisions.STATELESS_REVISION], requested: meta[META.version] ?? null }
    return Effect.succeed(
      JsonRpc.failure(request.id, JsonRpc.CODES.unsupportedRevision, "Unsupported protocol version", data),
    )
  }
  const capabilities = objectAt(meta, META.capabilities)
  if (!offersTasksExtension(capabilities)) return handler(means, request, text)
  const params = Revisions.withMeta(request.params, { [META.capabilities]: withoutTasksExtension(capabilities) })
  return handler(means, { ...request, params }, text)
}
