import * as Effect from "effect/Effect"
import { offersTasksExtension, withoutTasksExtension } from "../../../domain/mcp/Capabilities.ts"
import * as Revisions from "../../../domain/mcp/Revisions.ts"
import type { Kernel } from "../../../services/kernel/Kernel.ts"
import type { Session } from "../../../services/kernel/Session.ts"
import type { Ledger } from "../../../services/ledger/Ledger.ts"
import * as JsonRpc from "./JsonRpc.ts"
import * as Reads from "./Reads.ts"
import type { ServerGroup } from "./ServerGroup.ts"
import * as ToolCall from "./ToolCall.ts"
import { ask, RESUBSCRIBE, type ServerError, type Upstream } from "./Upstream.ts"

const { META, objectAt } = Revisions

export interface Means extends ToolCall.Means {
  readonly group: ServerGroup
}

type Response = Effect.Effect<JsonRpc.Received, unknown, Kernel | Ledger | Session>
type Handler = (means: Means, request: JsonRpc.Request, text: string) => Response

const to = (server: Upstream | undefined, request: JsonRpc.Request, what: unknown): Response =>
  server?.request(request) ?? Effect.succeed(Reads.notFound(request, what))

const aboutResource: Handler = ({ resourceRouting }, request) => {
  const uri = String(request.params?.uri)
  return Effect.flatMap(resourceRouting.owner(uri, request.params), (server) => to(server, request, uri))
}

const complete: Handler = Effect.fnUntraced(function* ({ group, resourceRouting }, request) {
  const { params } = request
  const ref = objectAt(params, "ref")
  if (group.only !== undefined || ref.type !== "ref/prompt") {
    return yield* to(yield* resourceRouting.owner(String(ref.uri), params), request, ref.uri)
  }
  const { server, name = "" } = (yield* resourceRouting.prompt(String(ref.name), params)) ?? {}
  return yield* to(server, { ...request, params: { ...params, ref: { ...ref, name } } }, ref.name)
})

/** With several servers the proxy acknowledges for all, and subscribes anew to one that has restarted. */
const listen: Handler = Effect.fnUntraced(
  function* ({ group, resourceRouting, toClient }: Means, request: JsonRpc.Request) {
    if (group.only !== undefined) return yield* group.only.request(request)
    const notifications = objectAt(request.params, "notifications")
    const uris = Array.isArray(notifications.resourceSubscriptions) ? notifications.resourceSubscriptions : []
    const owners = yield* Effect.forEach(uris, (uri) => resourceRouting.owner(String(uri), request.params))
    const subscribe = (server: Upstream): Effect.Effect<unknown, ServerError> => {
      const resourceSubscriptions = uris.filter((_, index) => owners[index] === server)
      const params = { ...request.params, notifications: { ...notifications, resourceSubscriptions } }
      return Effect.retry(server.request({ ...request, params }), RESUBSCRIBE)
    }
    const acknowledged = { notifications, _meta: { [META.subscription]: request.id } }
    yield* toClient(JsonRpc.received(JsonRpc.notification("notifications/subscriptions/acknowledged", acknowledged)))
    yield* Effect.forEach(group.servers, subscribe, { concurrency: "unbounded" })
    return yield* Effect.never
  },
  (listening, { clientGone }, request) =>
    Effect.raceFirst(
      listening,
      Effect.as(clientGone, JsonRpc.answer(request, { _meta: { [META.subscription]: request.id } })),
    ),
)

const setLevel: Handler = ({ group }, request) =>
  group.only?.request(request) ??
  Effect.as(
    group.gather("logging", (server) => ask(server, request.method, request.params ?? {})),
    JsonRpc.answer(request, {}),
  )

const HANDLERS = new Map<string, Handler>([
  ["tools/call", ToolCall.respond],
  ["resources/read", Reads.resource],
  ["prompts/get", Reads.prompt],
  ["tools/list", ({ toolRouting }, request) => toolRouting.list(request)],
  ["resources/subscribe", aboutResource],
  ["resources/unsubscribe", aboutResource],
  ["completion/complete", complete],
  ["subscriptions/listen", listen],
  ["logging/setLevel", setLevel],
  ["ping", ({ group }, request) => group.only?.request(request) ?? Effect.succeed(JsonRpc.answer(request, {}))],
  ...["initialize", "server/discover"].map((method): [string, Handler] => [method, ({ group }, it) => group.greet(it)]),
  ...(["prompts/list", "resources/list", "resources/templates/list", "tasks/list"] as const).map(
    (method): [string, Handler] => [method, ({ resourceRouting }, request) => resourceRouting.list(request, method)],
  ),
  ...["tasks/get", "tasks/result", "tasks/cancel"].map((method): [string, Handler] => [
    method,
    ({ tasks }, request) => tasks.respond(request),
  ]),
])

/** A lax server might take `Tools/Call` or `tools/call ` for the real thing, which would pass the gate by. */
const resemblesOwn = (method: string): boolean =>
  /^\W*(?:tool|resource|prompt|task)s?[\W_]/i.test(method.normalize("NFKC"))

const other: Handler = ({ group }, request) =>
  group.only === undefined || resemblesOwn(request.method)
    ? Effect.succeed(JsonRpc.noMethod(request))
    : group.only.request(request)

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
