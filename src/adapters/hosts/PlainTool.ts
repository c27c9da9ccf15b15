/** Tools that a program describes with plain data instead of Effect schemas, for the Promise API and `lodestar serve`. */

import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import * as Approval from "../../domain/kernel/Approval.ts"
import { Grade } from "../../domain/kernel/Grade.ts"
import { Name } from "../../domain/kernel/Session.ts"
import * as Tool from "../../domain/kernel/Tool.ts"
import { misspeltInGrade } from "../../domain/policy/Misspelling.ts"
import * as Shape from "../../domain/policy/Shape.ts"
import { InvalidInput, type Refusal } from "../../domain/shared/Errors.ts"
import { digest } from "../../domain/shared/Hash.ts"
import * as Json from "../../domain/shared/Json.ts"
import { jsonSchemaCheck } from "./JsonSchema.ts"

/** A tool's name, and the keys of its grade. */
export const Declaration = Schema.Struct({ name: Name, ...Grade.fields })
export type Declaration = typeof Declaration.Type

export interface Input {
  /** Describes the arguments, so that a misspelt target is noticed. */
  readonly jsonSchema?: Json.JsonObject | undefined
  /** Gives the value that the gate judges and the tool gets, or says what is wrong with the arguments. */
  readonly decode: (raw: unknown) => Effect.Effect<unknown, string>
}

export const UNCHECKED: Input = { decode: Effect.succeed }

export const fromJsonSchema = (jsonSchema: Json.JsonObject): Input => {
  const problemWith = jsonSchemaCheck(jsonSchema)
  const decode = (raw: unknown): Effect.Effect<unknown, string> =>
    // The validator takes only JSON, and JavaScript callers also write `undefined` for an argument that they leave out.
    Effect.flatMap(Json.exact(raw), (value) => {
      const problem = problemWith(value)
      return problem === undefined ? Effect.succeed(value) : Effect.fail(problem)
    })
  return { jsonSchema, decode }
}

/**
 * A policy can only raise a level that the program declares. A tool that declares none is L4 until the policy grades it.
 * Fails if the grade names an argument that the schema does not have.
 */
export const define = ({ name, ...grade }: Declaration, input: Input): Either.Either<Tool.Definition, string> => {
  const properties = input.jsonSchema?.properties
  const parameters = Json.isObject(properties) ? Object.keys(properties) : undefined
  const inputs = [Shape.ofArguments(parameters, Shape.fromJsonSchema(input.jsonSchema))]
  const [problem] = misspeltInGrade(grade, { name, inputs, outputs: [Shape.fromSchema(Schema.Unknown)] })
  if (problem !== undefined) return Either.left(problem)

  const schemas = { input: Schema.Unknown, output: Schema.Unknown }
  const base = Tool.define({ ...grade, ...schemas, name, level: grade.level ?? "L4", foreign: { parameters } })
  const decodeInput = (raw: unknown): Effect.Effect<unknown, InvalidInput> =>
    Effect.flatMap(base.decodeInput(raw), (value) =>
      Effect.mapError(input.decode(value), (problem) => new InvalidInput({ tool: name, problem })),
    )
  return Either.right(Object.freeze({ ...base, guessed: grade.level === undefined, decodeInput }))
}

/** Gives a definition the handler for one call. As with `Tool.make`, it runs only on the input that was approved. */
export const withHandler = <E>(
  definition: Tool.Definition,
  handler: (input: unknown, invocation: Approval.Invocation) => Effect.Effect<unknown, E>,
): Tool.Tool<string, unknown, unknown, E | InvalidInput> => ({
  definition,
  run: (input) =>
    definition.encodeInput(input).pipe(
      Effect.flatMap((encoded) => Approval.spend(definition, digest(encoded))),
      Effect.flatMap((invocation) => handler(input, invocation)),
    ),
})

/** What a program is told about a call that did not run. */
export type RefusalFields = {
  readonly refusal: Refusal["_tag"]
  readonly message: string
  readonly request?: string
}

export const fieldsOf = (refusal: Refusal): RefusalFields => ({
  refusal: refusal._tag,
  message: refusal.message,
  ...(refusal._tag === "ApprovalRequired" && { request: refusal.request }),
})
