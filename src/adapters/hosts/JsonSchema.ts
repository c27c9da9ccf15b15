import { Validator } from "@cfworker/json-schema"
import * as Either from "effect/Either"
import { messageOf } from "../../domain/shared/Errors.ts"

/** A `format` is only a note, and a `pattern` in another dialect than JavaScript's is the tool's to check. */
const leavingToTool = (key: string, value: unknown): unknown =>
  typeof value === "string" &&
  (key === "format" || (key === "pattern" && Either.isLeft(Either.try(() => new RegExp(value, "u")))))
    ? undefined
    : value

/** Makes a function that says why a tool's arguments do not fit its JSON Schema, or returns nothing if they do. */
export const jsonSchemaCheck = (schema: { readonly $schema?: unknown }): ((value: unknown) => string | undefined) => {
  const draft = String(schema.$schema).includes("draft-04") ? "4" : "2020-12"
  let validator: Validator | undefined
  return (value) => {
    try {
      validator ??= new Validator(JSON.parse(JSON.stringify(schema), leavingToTool), draft)
      const error = validator.validate(value).errors.at(-1)
      return error && `${error.instanceLocation.replace("#", "arguments")}: ${error.error}`
    } catch (cause) {
      return `the tool's schema for them cannot be evaluated (${messageOf(cause)})`
    }
  }
}
