import * as Effect from "effect/Effect"
import * as Names from "../../../domain/mcp/Names.ts"
import { fitsTemplate } from "../../../domain/mcp/ResourceUri.ts"
import { objectAt, objectsAt } from "../../../domain/mcp/Revisions.ts"
import type * as Json from "../../../domain/shared/Json.ts"
import * as JsonRpc from "./JsonRpc.ts"
import type { ServerGroup } from "./ServerGroup.ts"
import { LISTS, listAll, type ServerError, titleOf, type Upstream } from "./Upstream.ts"

type Params = Json.JsonObject | undefined
export type ListMethod = Exclude<keyof typeof LISTS, "tools/list">

export interface Prompt {
  readonly server: Upstream
  /** As its server knows it. */
  readonly name: string
}

/** The servers' resources and prompts: who has which, and under what name. */
export interface ResourceRouting {
  readonly list: (request: JsonRpc.Request, method: ListMethod) => Effect.Effect<JsonRpc.Received, ServerError>
  readonly prompt: (name: string, params: Params) => Effect.Effect<Prompt | undefined>
  /** The server for a URI, or for a URI template. */
  readonly owner: (uri: string, params: Params) => Effect.Effect<Upstream | undefined>
  /** Whether the server itself has given this very URI in a list. */
  readonly isListed: (server: Upstream, uri: string) => boolean
  /** A result can link to resources that no list has. */
  readonly noteLinks: (server: Upstream, result: Params) => void
}

const URIS_KEPT = 100_000

/** The first server to name a URI keeps it, so that another cannot draw its reads away. */
const claim = (owners: Map<string, Upstream>, server: Upstream, uri: Json.Json | undefined): void => {
  if (typeof uri !== "string" || owners.has(uri)) return
  if (owners.size >= URIS_KEPT) owners.delete(owners.keys().next().value ?? "")
  owners.set(uri, server)
}

export const make = (group: ServerGroup): ResourceRouting => {
  const listed = new Map<string, Upstream>()
  const linked = new Map<string, Upstream>()
  const templates = new Map<string, Upstream>()
  let prompts = new Map<string, Prompt>()

  const merged = Effect.fnUntraced(function* (method: ListMethod, params: Params) {
    const lists = yield* group.gather(method.replace(/\/.*/, ""), (server) => listAll(server, method, params))
    const all = lists.flatMap(([server, items]) => items.map((item) => ({ server, item })))
    if (method === "tasks/list") return all.map(({ item }) => item)
    if (method === "prompts/list") {
      const named = all.map((it) => ({ ...it, owner: titleOf(it.server), name: String(it.item.name) }))
      const assigned = Names.assign(named, group.names)
      prompts = assigned
      return Array.from(assigned, ([name, { item }]) => ({ ...item, name }))
    }
    const [owners, key] = method === "resources/list" ? [listed, "uri"] : [templates, "uriTemplate"]
    for (const { server, item } of all) claim(owners, server, item[key])
    return all.flatMap(({ server, item }) => (owners.get(String(item[key])) === server ? [item] : []))
  })

  const knownOwner = (uri: string): Upstream | undefined =>
    listed.get(uri) ??
    templates.get(uri) ??
    [...templates].find(([template]) => fitsTemplate(template, uri))?.[1] ??
    linked.get(uri)

  const searchOwner = Effect.fnUntraced(function* (uri: string, params: Params) {
    if (knownOwner(uri) === undefined) {
      yield* Effect.all([merged("resources/list", params), merged("resources/templates/list", params)])
    }
    const candidates = group.servers.filter((server) => group.offers(server, "resources"))
    return knownOwner(uri) ?? (candidates.length === 1 ? candidates[0] : undefined)
  })

  const { only } = group
  return {
    list: (request, method) =>
      only === undefined
        ? Effect.map(merged(method, request.params), (items) => JsonRpc.answer(request, { [LISTS[method]]: items }))
        : Effect.tap(only.request(request), ({ message }) => {
            for (const { uri } of objectsAt(message.result, "resources")) claim(listed, only, uri)
          }),
    prompt: Effect.fnUntraced(function* (name, params) {
      if (only !== undefined) return { server: only, name }
      if (!prompts.has(name)) yield* merged("prompts/list", params)
      return prompts.get(name)
    }),
    owner: (uri, params) => (only === undefined ? searchOwner(uri, params) : Effect.succeed(only)),
    isListed: (server, uri) => listed.get(uri) === server,
    noteLinks: (server, result) => {
      if (only !== undefined) return
      for (const block of objectsAt(result, "content"))
        claim(linked, server, block.uri ?? objectAt(block, "resource").uri)
    },
  }
}
