import * as Json from "../shared/Json.ts"

/** The newest revision that opens with `initialize`. */
export const HANDSHAKE_REVISION = "2025-11-25"
export const HANDSHAKE_REVISIONS = [HANDSHAKE_REVISION, "2025-06-18", "2025-03-26", "2024-11-05"]
/** It has no handshake: each request says in `_meta` which revision and client it is from. */
export const STATELESS_REVISION = "2026-07-28"

const RESERVED = "io.modelcontextprotocol/"

export const META = {
  version: `${RESERVED}protocolVersion`,
  client: `${RESERVED}clientInfo`,
  capabilities: `${RESERVED}clientCapabilities`,
  logLevel: `${RESERVED}logLevel`,
  server: `${RESERVED}serverInfo`,
  subscription: `${RESERVED}subscriptionId`,
} as const

const ENVELOPE: ReadonlyArray<string> = [META.version, META.client, META.capabilities, META.logLevel]

type Fields = Json.JsonObject | undefined

export const objectAt = (value: Fields, key: string): Json.JsonObject => {
  const child = value?.[key]
  return Json.isObject(child) ? child : {}
}

export const objectsAt = (value: Fields, key: string): Array<Json.JsonObject> => {
  const child = value?.[key]
  return Json.isList(child) ? child.filter(Json.isObject) : []
}

export const without = (value: Fields, ...keys: ReadonlyArray<string>): Json.JsonObject =>
  Object.fromEntries(Object.entries(value ?? {}).filter(([key]) => !keys.includes(key)))

export const withMeta = (value: Fields, meta: Json.JsonObject): Json.JsonObject => ({
  ...value,
  _meta: { ...objectAt(value, "_meta"), ...meta },
})

export const withoutMeta = (value: Fields, ...keys: ReadonlyArray<string>): Json.JsonObject => {
  const meta = without(objectAt(value, "_meta"), ...keys)
  return { ...without(value, "_meta"), ...(Object.keys(meta).length > 0 && { _meta: meta }) }
}

export const isStateless = (params: Fields): boolean => objectAt(params, "_meta")[META.version] !== undefined

/** The params of a request of the proxy's own, made for the client that sent `params`. */
export const onBehalfOf = (params: Fields): Json.JsonObject =>
  isStateless(params)
    ? { _meta: Object.fromEntries(Object.entries(objectAt(params, "_meta")).filter(([key]) => ENVELOPE.includes(key))) }
    : {}

export const withoutEnvelope = (params: Fields): Json.JsonObject => withoutMeta(params, ...ENVELOPE)

export const clientNameOf = (params: Fields): string | undefined => {
  const name = objectAt(params, "clientInfo").name ?? objectAt(objectAt(params, "_meta"), META.client).name
  return typeof name === "string" && name !== "" ? name : undefined
}

const CACHEABLE = /^(?:server\/discover|resources\/read)$|\/list$/

/** A result with the fields that its request's revision demands. */
export const resultFor = (
  request: { readonly method?: string | undefined; readonly params?: Fields },
  result: Json.JsonObject,
): Json.JsonObject =>
  isStateless(request.params)
    ? {
        resultType: "complete",
        ...(CACHEABLE.test(request.method ?? "") && { ttlMs: 0, cacheScope: "private" }),
        ...result,
      }
    : result

/** The revision to answer `initialize` with. */
export const agreedRevision = (params: Fields): string =>
  HANDSHAKE_REVISIONS.find((it) => it === params?.protocolVersion) ?? HANDSHAKE_REVISION

/** The notification that each flag of `subscriptions/listen` asks for. */
export const LIST_CHANGES: Readonly<Record<string, string>> = {
  "notifications/tools/list_changed": "toolsListChanged",
  "notifications/prompts/list_changed": "promptsListChanged",
  "notifications/resources/list_changed": "resourcesListChanged",
}

/** The requests that can bring a server's content, and that may be answered with a request for more input. */
export const CONTENT_METHODS = ["tools/call", "resources/read", "prompts/get"]
