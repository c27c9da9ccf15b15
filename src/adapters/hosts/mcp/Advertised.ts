import { Validator } from "@cfworker/json-schema"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as JSONSchema from "effect/JSONSchema"
import * as Schema from "effect/Schema"
import { Annotations, contractOf } from "../../../domain/Annotations.ts"
import { Level } from "../../../domain/Contract.ts"
import { messageOf } from "../../../domain/Errors.ts"
import { newId } from "../../../domain/Hash.ts"
import type * as Json from "../../../domain/Json.ts"
import { describe } from "../../../domain/Schemas.ts"
import type * as Tool from "../../../domain/Tool.ts"
import type { KnownTool } from "../../../services/ToolCatalog.ts"
import { HANDSHAKE_REVISION } from "./EmptyServer.ts"
import * as JsonRpc from "./JsonRpc.ts"
import { type Server, ServerError } from "./Server.ts"

const Listed = Schema.Struct({
  name: Schema.String,
  inputSchema: Schema.optionalWith(JsonRpc.Fields, { default: () => ({}), nullable: true }),
  annotations: Schema.optionalWith(Annotations, { nullable: true }),
})
const Page = Schema.Struct({
  tools: Schema.Array(Listed),
  nextCursor: Schema.optionalWith(Schema.String, { nullable: true }),
})

/** A tool as its server advertises it. */
export interface Advertised extends KnownTool {
  readonly inputSchema: Json.JsonObject
}

const MAX_PAGES = 1000
const ANSWER_WITHIN = "30 seconds"

const ask = Effect.fnUntraced(function* (server: Server, method: string, params: Json.JsonObject) {
  const id = `lodestar-${yield* newId}`
  const { message } = yield* Effect.timeoutFail(server.request(id, { jsonrpc: "2.0", id, method, params }), {
    duration: ANSWER_WITHIN,
    onTimeout: () => new ServerError({ problem: `did not answer ${method} within ${ANSWER_WITHIN}` }),
  })
  return message
})

/** For when Lodestar is itself the client. */
export const handshake = Effect.fnUntraced(function* (server: Server, version: string) {
  const clientInfo = { name: "lodestar", version }
  yield* ask(server, "initialize", { protocolVersion: HANDSHAKE_REVISION, capabilities: {}, clientInfo })
  yield* server.send(JsonRpc.notification("notifications/initialized", {}))
})

const advertised = ({ name, inputSchema, annotations }: typeof Listed.Type): Advertised => ({
  name,
  inputSchema,
  parameters:
    inputSchema.properties === undefined ? undefined : Object.keys(JsonRpc.objectAt(inputSchema, "properties")),
  contract: contractOf(annotations),
})

/** All pages of a server's tools. */
export const list = Effect.fnUntraced(function* (server: Server, envelope?: Json.JsonObject) {
  const tools: Array<Advertised> = []
  let cursor: string | undefined
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const params = { ...(cursor !== undefined && { cursor }), ...(envelope && { _meta: envelope }) }
    const { result, error } = yield* ask(server, "tools/list", params)
    if (error?.code === JsonRpc.CODES.noMethod) return tools
    if (error !== undefined) return yield* new ServerError({ problem: `did not list its tools (${messageOf(error)})` })
    const page = yield* Effect.mapError(
      Schema.decodeUnknown(Page)(result),
      (cause) => new ServerError({ problem: `sent a malformed list of tools (${describe(cause)})` }),
    )
    tools.push(...page.tools.map(advertised))
    cursor = page.nextCursor
    if (cursor === undefined || cursor === "") return tools
  }
  return yield* new ServerError({ problem: `lists more than ${MAX_PAGES} pages of tools` })
})

/** A `format` is only a note, and a `pattern` in another dialect than JavaScript's is the server's to check. */
const leavingToServer = (key: string, value: unknown): unknown =>
  typeof value === "string" &&
  (key === "format" || (key === "pattern" && Either.isLeft(Either.try(() => new RegExp(value, "u")))))
    ? undefined
    : value

const problemWith = (inputSchema: Json.JsonObject, value: Json.JsonObject): string | undefined => {
  const draft = String(inputSchema.$schema).includes("draft-04") ? "4" : "2020-12"
  return Either.match(
    Either.try(() =>
      new Validator(JSON.parse(JSON.stringify(inputSchema), leavingToServer), draft).validate(value).errors.at(-1),
    ),
    {
      onLeft: (cause) => `the server's schema for them cannot be evaluated (${messageOf(cause)})`,
      onRight: (error) => error && `${error.instanceLocation.replace("#", "arguments")}: ${error.error}`,
    },
  )
}

/** Arguments that satisfy the server's own JSON Schema, passed on unchanged. */
export const argumentsOf = ({ inputSchema }: Advertised): Schema.Schema<Json.JsonObject> =>
  JsonRpc.Fields.pipe(Schema.filter((value) => problemWith(inputSchema, value)))

/** One of Lodestar's own tools, as `tools/list` gives it. */
export const advertise = ({ definition: { name, description, input, grade } }: Tool.Any): Json.JsonObject => {
  const { anyOf: _emptyStruct, $id: _id, ...inputSchema } = JSON.parse(JSON.stringify(JSONSchema.make(input)))
  return {
    name,
    description,
    inputSchema: { type: "object", ...inputSchema },
    annotations: {
      readOnlyHint: !Level.atLeast(grade.level, "L2"),
      openWorldHint: ["L1", "L4", "L5"].includes(grade.level),
    },
  }
}
