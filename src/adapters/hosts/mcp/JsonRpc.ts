import { randomBytes } from "node:crypto"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { resultFor } from "../../../domain/mcp/Revisions.ts"
import * as Json from "../../../domain/shared/Json.ts"
import { repeatsKey } from "../../../domain/shared/JsonKeys.ts"
import { describe } from "../../../domain/shared/Schemas.ts"
import type { Line } from "../Lines.ts"

export const Id = Schema.Union(Schema.String, Schema.Number)
export type Id = typeof Id.Type

export const Fields: Schema.Schema<Json.JsonObject> = Json.Json.pipe(
  Schema.filter(Json.isObject, { message: () => "expected an object" }),
  Schema.typeSchema,
) as Schema.Schema<Json.JsonObject>

/** Decoding drops every other key, so a server that reads `Method` as `method` is shown nothing that was not judged. */
export const Message = Schema.Struct({
  jsonrpc: Schema.Literal("2.0"),
  id: Schema.optional(Schema.NullOr(Id)),
  method: Schema.optional(Schema.String),
  params: Schema.optional(Fields),
  result: Schema.optional(Fields),
  error: Schema.optional(Fields),
})
export type Message = typeof Message.Type

export interface Request extends Message {
  readonly id: Id
  readonly method: string
}

export const isId = (value: unknown): value is Id => typeof value === "string" || typeof value === "number"

export const isRequest = (message: Message): message is Request => message.method !== undefined && isId(message.id)

/** A message with the text that it came as. Relaying the text keeps numbers that a double cannot hold. */
export interface Received {
  readonly message: Message
  readonly text: string
}

export interface Unreadable {
  readonly id: Id | null
  readonly method: string | undefined
  readonly code: number
  readonly problem: string
}

export const CODES = {
  parse: -32700,
  invalid: -32600,
  noMethod: -32601,
  badParams: -32602,
  internal: -32603,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedRevision: -32022,
} as const

/** The envelope takes up three levels: message, params, arguments. */
const MAX_MESSAGE_DEPTH = Json.MAX_DEPTH + 2

const decodeMessage = Schema.decodeUnknownEither(Message)
const decodeId = Schema.decodeUnknownOption(Schema.parseJson(Id))

/** Serialisers put the id first or last, so even a message that cannot be read can usually be answered. */
const unreadable = (edges: string, code: number, problem: string): Either.Either<never, Unreadable> => {
  const first = /^\{(?:\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,)*\s*"id"\s*:\s*(-?\d+|"[^"\\]*")/.exec(edges)
  const last = /"id"\s*:\s*(-?\d+|"[^"\\]*")(?:\s*,\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*")*\s*\}\s*$/.exec(
    edges.slice(-300),
  )
  const id = decodeId(first?.[1] ?? last?.[1])
  const method = /"method"\s*:\s*"([^"]*)"/.exec(edges.slice(0, 200))?.[1]
  return Either.left({ id: id._tag === "Some" ? id.value : null, method, code, problem })
}

/** Go's parser takes `Tools` for `tools`. The client's requests are written anew, so only responses are checked. */
const hasKeyInTwoCases = (value: unknown): boolean => {
  if (!Predicate.isRecord(value) || value.method !== undefined) return false
  return [value, value.result].filter(Predicate.isRecord).some((fields) => {
    const keys = Object.keys(fields)
    return new Set(keys.map((key) => key.toUpperCase().toLowerCase())).size < keys.length
  })
}

export const parse = ({ text, edges, problem }: Omit<Line, "number">): Either.Either<Received, Unreadable> => {
  if (text === undefined)
    return unreadable(edges ?? "", CODES.invalid, `is larger than ${Json.MAX_BYTES / 2 ** 20} MiB`)
  if (problem !== undefined) return unreadable(text, CODES.parse, "is not UTF-8")
  const value = Either.try((): unknown => JSON.parse(text))
  if (Either.isLeft(value)) return unreadable(text, CODES.parse, "is not JSON")
  if (Array.isArray(value.right)) return unreadable("", CODES.invalid, "is a batch, which is not supported")
  if (Json.isDeeperThan(value.right, MAX_MESSAGE_DEPTH)) {
    return unreadable(text, CODES.invalid, `is nested more than ${Json.MAX_DEPTH} levels deep`)
  }
  // The text is relayed as it came, so it must not mean something else to the parser at the other end.
  if (repeatsKey(text, value.right)) return unreadable(text, CODES.invalid, "repeats a key")
  if (hasKeyInTwoCases(value.right)) return unreadable(text, CODES.invalid, "repeats a key in another letter case")
  return Either.match(decodeMessage(value.right), {
    onLeft: (error) => unreadable(text, CODES.invalid, `is not JSON-RPC (${describe(error)})`),
    // In JSON a line break can only be padding, and both transports need a message on one line.
    onRight: (message) => Either.right({ message, text: text.replace(/[\r\n]/g, " ") }),
  })
}

/** Finds an integer in the arguments that parsing `text` has rounded. The gate would judge another id or amount. */
export const roundingProblem = (args: Json.Json, text: string): string | undefined => {
  if (!/\d{16}/.test(text)) return undefined
  const rounded = Json.leaves(args).find(
    ({ value }) =>
      Number.isInteger(value) &&
      !Number.isSafeInteger(value) &&
      /^-?\d+$/.test(String(value)) &&
      !text.includes(String(value)),
  )
  return rounded && `${rounded.path.join(".")} is an integer too large to pass on exactly; send it as a string`
}

export const received = (message: Message): Received => ({ message, text: JSON.stringify(message) })

export const success = (id: Id, result: Json.JsonObject): Message => ({ jsonrpc: "2.0", id, result })

/** A result of the proxy's own making, in the form that the request's revision wants. */
export const answer = (request: Request, result: Json.JsonObject): Received =>
  received(success(request.id, resultFor(request, result)))

export const failure = (id: Id | null, code: number, message: string, data?: Json.Json): Received =>
  received({ jsonrpc: "2.0", id, error: { code, message, ...(data !== undefined && { data }) } })

export const noMethod = ({ id, method }: Request): Received =>
  failure(id, CODES.noMethod, `Method not found: ${method}`)

export const notification = (method: string, params: Json.JsonObject): Message => ({ jsonrpc: "2.0", method, params })

const PREFIX = `lodestar-${randomBytes(8).toString("hex")}-`
let lastId = 0

/** An id that no peer uses. */
export const ownId = (): string => PREFIX + ++lastId

export const request = (method: string, params: Json.JsonObject): Request => ({
  jsonrpc: "2.0",
  id: ownId(),
  method,
  params,
})

/** Puts a peer's id or token back wherever one of `ownId`'s stood in for it, and leaves all other text as it came. */
export const restoring = (text: string, own: string, original: Json.Json): string =>
  text.replaceAll(`"${own}"`, () => JSON.stringify(original))
