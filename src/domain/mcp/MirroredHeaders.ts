import * as Json from "../shared/Json.ts"
import { META, objectAt } from "./Revisions.ts"

const WRAPPED = /^=\?base64\?(.*)\?=$/s
const PLAIN = /^(?:[!-~](?:[ -~]*[!-~])?)?$/
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/

const encode = (text: string): string =>
  PLAIN.test(text) && !WRAPPED.test(text) ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`

const decode = (value: string): string => {
  const wrapped = WRAPPED.exec(value)?.[1]
  return wrapped === undefined ? value : Buffer.from(wrapped, "base64").toString()
}

const parameters = (schema: Json.JsonObject, value: Json.Json | undefined): Array<readonly [string, string]> => {
  if (Json.isObject(value)) {
    const properties = objectAt(schema, "properties")
    return Object.keys(properties).flatMap((key) => parameters(objectAt(properties, key), value[key]))
  }
  const name = schema["x-mcp-header"]
  return typeof name === "string" && TOKEN.test(name) && ["string", "number", "boolean"].includes(typeof value)
    ? [[`mcp-param-${name.toLowerCase()}`, String(value)]]
    : []
}

interface Request {
  readonly method?: string | undefined
  readonly params?: Json.JsonObject | undefined
}

const mirrored = ({ method = "", params }: Request, inputSchema: Json.JsonObject): Array<readonly [string, string]> => {
  const name = method === "resources/read" ? params?.uri : /^(?:tools\/call|prompts\/get)$/.test(method) && params?.name
  return [
    ["mcp-protocol-version", String(objectAt(params, "_meta")[META.version])],
    ["mcp-method", method],
    ...(typeof name === "string" ? [["mcp-name", name] as const] : []),
    ...parameters(inputSchema, params?.arguments),
  ]
}

/** The parts of a 2026-07-28 request that Streamable HTTP repeats in headers. `inputSchema` is the called tool's. */
export const headersOf = (request: Request, inputSchema: Json.JsonObject = {}): Record<string, string> =>
  Object.fromEntries(mirrored(request, inputSchema).map(([name, value]) => [name, encode(value)]))

/** The first standard header that is missing, or that says something other than the body. */
export const mismatchIn = (request: Request, headers: Readonly<Record<string, unknown>>): string | undefined =>
  mirrored(request, {}).find(
    ([name, value]) => typeof headers[name] !== "string" || decode(headers[name]) !== value,
  )?.[0]
