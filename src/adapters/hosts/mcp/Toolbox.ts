import * as Effect from "effect/Effect"
import type { StoreError } from "../../../domain/Errors.ts"
import { digest } from "../../../domain/Hash.ts"
import * as Json from "../../../domain/Json.ts"
import { lint } from "../../../domain/PolicyLint.ts"
import type * as Tool from "../../../domain/Tool.ts"
import { ActivePolicy } from "../../../services/ActivePolicy.ts"
import { Session } from "../../../services/Session.ts"
import { ToolCatalog } from "../../../services/ToolCatalog.ts"
import * as Advertised from "./Advertised.ts"
import * as JsonRpc from "./JsonRpc.ts"
import type { Server, ServerError } from "./Server.ts"

/** The tools on offer: the server's, and Lodestar's own. */
export interface Toolbox {
  readonly own: (name: string) => Tool.Any | undefined
  /** Lists the server's tools if they may have changed, or if the name is not among them. */
  readonly advertised: (
    name: string | undefined,
    params: Json.JsonObject | undefined,
  ) => Effect.Effect<Advertised.Advertised | undefined, ServerError | StoreError>
  readonly forget: Effect.Effect<void>
  /** The server's answer to one of the client's requests, with what the proxy adds to it or cannot govern taken out. */
  readonly amend: (request: JsonRpc.Message, response: JsonRpc.Received) => JsonRpc.Received
}

const amend =
  (ownTools: ReadonlyArray<Json.JsonObject>) =>
  (request: JsonRpc.Message, response: JsonRpc.Received): JsonRpc.Received => {
    const { id, result, error } = response.message
    const changed = (fields: Json.JsonObject): JsonRpc.Received =>
      JsonRpc.received({ jsonrpc: "2.0", id, result: { ...result, ...fields } })
    if ((request.method === "initialize" || request.method === "server/discover") && result !== undefined) {
      // A task's result is fetched by a later request, past the record, so tasks are not offered.
      const { tasks, ...capabilities } = JsonRpc.objectAt(result, "capabilities")
      if (ownTools.length > 0) return changed({ capabilities: { tools: {}, ...capabilities } })
      return tasks === undefined ? response : changed({ capabilities })
    }
    if (request.method !== "tools/list" || ownTools.length === 0) return response
    if (error !== undefined && error.code !== JsonRpc.CODES.noMethod) return response
    const theirs = (Json.isList(result?.tools) ? result.tools : []).filter(
      (tool) => !ownTools.some(({ name }) => Json.isObject(tool) && tool.name === name),
    )
    return changed({
      tools: request.params?.cursor === undefined ? [...theirs, ...ownTools] : theirs,
    })
  }

export const make = Effect.fnUntraced(function* (
  server: Server,
  ownTools: ReadonlyArray<Tool.Any>,
): Effect.fn.Return<Toolbox, never, ToolCatalog | ActivePolicy | Session> {
  const catalog = yield* ToolCatalog
  const { document } = yield* ActivePolicy
  const { project } = yield* Session
  const listing = yield* Effect.makeSemaphore(1)
  const warned = new Set<string>()
  let tools = new Map<string, Advertised.Advertised>()

  const refresh = Effect.fnUntraced(function* (params: Json.JsonObject | undefined) {
    const listed = yield* Advertised.list(server, JsonRpc.envelopeOf(params))
    const seen = listed.map(({ name, parameters, contract }) => ({ name, parameters, contract }))
    const known = new Map((yield* catalog.remember(project, digest(server.identity), seen)).map((it) => [it.name, it]))
    const everyTool = [...(yield* catalog.known(project)), ...ownTools.map(({ definition }) => definition)]
    const warnings = [
      ...lint(document, everyTool).map(({ message }) => `In the policy, ${message}`),
      ...ownTools
        .filter(({ definition }) => known.has(definition.name))
        .map(({ definition }) => `Lodestar's ${definition.name} hides the server's`),
    ]
    for (const warning of warnings) {
      if (!warned.has(warning)) yield* Effect.logWarning(warning)
      warned.add(warning)
    }
    return new Map(listed.map((tool) => [tool.name, { ...tool, ...known.get(tool.name) }]))
  })

  return {
    own: (name) => ownTools.find(({ definition }) => definition.name === name),
    advertised: Effect.fnUntraced(
      function* (name, params) {
        if (name === undefined || !tools.has(name)) tools = yield* refresh(params)
        return tools.get(name ?? "")
      },
      (effect) => listing.withPermits(1)(effect),
    ),
    forget: listing.withPermits(1)(Effect.sync(() => tools.clear())),
    amend: amend(ownTools.map(Advertised.advertise)),
  }
})
