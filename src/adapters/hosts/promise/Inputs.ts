/** Reads the two kinds of input schema: a Standard Schema (standardschema.dev), such as Zod's, and a JSON Schema. */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { messageOf } from "../../../domain/shared/Errors.ts"
import * as Json from "../../../domain/shared/Json.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import * as PlainTool from "../PlainTool.ts"

interface Issue {
  readonly message: string
  readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined
}

type Validated<Out> = { readonly value: Out; readonly issues?: undefined } | { readonly issues: ReadonlyArray<Issue> }

/** The part of the standard that Lodestar uses. */
export interface StandardSchema<In = unknown, Out = In> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validated<Out> | Promise<Validated<Out>>
    readonly types?: { readonly input: In; readonly output: Out } | undefined
    readonly jsonSchema?: { readonly output: (options: { readonly target: "draft-2020-12" }) => unknown }
  }
}

export interface JsonSchema {
  readonly "~standard"?: never
  readonly [keyword: string]: unknown
}

export const isStandard = (schema: unknown): schema is StandardSchema => Predicate.hasProperty(schema, "~standard")

export const asJsonSchema = (value: unknown): Json.JsonObject | undefined => {
  const json = Either.getOrUndefined(Json.exact(value))
  return Json.isObject(json) ? json : undefined
}

/** Describes the validated value, which is what the gate sees. Not every library or schema can be converted. */
export const convert = (schema: StandardSchema): Json.JsonObject | undefined =>
  asJsonSchema(
    Either.getOrUndefined(Either.try(() => schema["~standard"].jsonSchema?.output({ target: "draft-2020-12" }))),
  )

const describe = ({ path = [], message }: Issue): string => {
  const keys = Array.from(path, (segment) => String(typeof segment === "object" ? segment.key : segment))
  return keys.length === 0 ? message : `${keys.join(".")}: ${message}`
}

const fromStandard = (schema: StandardSchema): PlainTool.Input => ({
  jsonSchema: convert(schema),
  decode: (raw) =>
    Effect.flatMap(
      Effect.tryPromise({ try: async () => schema["~standard"].validate(raw), catch: messageOf }),
      (result) =>
        result.issues
          ? Effect.fail(shorten(result.issues.map(describe).join("; "), 500))
          : Effect.succeed(result.value),
    ),
})

export const inputOf = (schema: unknown): Either.Either<PlainTool.Input, string> => {
  if (isStandard(schema)) return Either.right(fromStandard(schema))
  const jsonSchema = asJsonSchema(schema)
  return jsonSchema === undefined
    ? Either.left("its input must be a Standard Schema or a JSON Schema")
    : Either.right(PlainTool.fromJsonSchema(jsonSchema))
}
