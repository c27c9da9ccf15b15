import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Contract from "../../../domain/kernel/Contract.ts"
import { prefixed } from "../../../domain/mcp/Names.ts"
import * as ResourceUri from "../../../domain/mcp/ResourceUri.ts"
import { isStateless, objectAt, without } from "../../../domain/mcp/Revisions.ts"
import type * as Json from "../../../domain/shared/Json.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import { type ProxyContext, relay, relayed } from "./Govern.ts"
import * as JsonRpc from "./JsonRpc.ts"
import type { ResourceRouting } from "./ResourceRouting.ts"
import type { Upstream } from "./Upstream.ts"

interface Means extends ProxyContext {
  readonly resourceRouting: ResourceRouting
}

const RESOURCE_NOT_FOUND = -32002

export const notFound = ({ id, method, params }: JsonRpc.Request, what: unknown): JsonRpc.Received => {
  const code = method.startsWith("resources/") && !isStateless(params) ? RESOURCE_NOT_FOUND : JsonRpc.CODES.badParams
  return JsonRpc.failure(id, code, `No server has ${shorten(String(what), 200)}`)
}

/** To the kernel it is a call of a tool that has the method's name. */
const read = (
  means: Means,
  request: JsonRpc.Request,
  server: Upstream,
  call: { readonly level: Contract.Level; readonly input: Json.JsonObject; readonly params: Json.JsonObject },
) => {
  const tool = relayed(server, {
    name: request.method,
    alias: server.name && `${prefixed(server.name, "")}${request.method}`,
    contract: Contract.complete(call.level),
    input: JsonRpc.Fields,
  })
  return relay(means, request, { ...call, server, tool, deliver: server.request })
}

const isResourceRead = Schema.is(Schema.Struct({ uri: Schema.String }))

export const resource = Effect.fnUntraced(function* (means: Means, request: JsonRpc.Request) {
  const { id, params } = request
  if (!isResourceRead(params)) return JsonRpc.failure(id, JsonRpc.CODES.badParams, "resources/read needs a uri")
  const { uri } = params
  const server = yield* means.resourceRouting.owner(uri, params)
  if (server === undefined) return notFound(request, uri)
  // A web address that the agent made up can carry data out.
  const level = ResourceUri.isWeb(uri) && !means.resourceRouting.isListed(server, uri) ? "L1" : "L0"
  return yield* read(means, request, server, { level, input: ResourceUri.argumentsOf(uri), params: { uri } })
})

const isPromptGet = Schema.is(
  Schema.Struct({ name: Schema.String, arguments: Schema.optional(Schema.NullOr(JsonRpc.Fields)) }),
)

export const prompt = Effect.fnUntraced(function* (means: Means, request: JsonRpc.Request) {
  const { id, params } = request
  if (!isPromptGet(params)) return JsonRpc.failure(id, JsonRpc.CODES.badParams, "prompts/get needs a name")
  const found = yield* means.resourceRouting.prompt(params.name, params)
  if (found === undefined) return notFound(request, params.name)
  const args = objectAt(params, "arguments")
  // Its arguments stand at the top, where rules about `path` or `url` look for them.
  const input = { prompt: found.name, ...without(args, "prompt"), ...("prompt" in args && { arguments: args }) }
  const forwarded = { name: found.name, ...(params.arguments && { arguments: args }) }
  return yield* read(means, request, found.server, { level: "L0", input, params: forwarded })
})
