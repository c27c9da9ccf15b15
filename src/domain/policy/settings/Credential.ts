import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"

/** In a policy, the environment variable that holds it. In code, that or the value itself. */
export type Credential = { readonly env: string } | Redacted.Redacted

const VARIABLE = /^[A-Z_][A-Z0-9_]*$/

const isVariable = (value: unknown): value is { readonly env: string } =>
  Predicate.isRecord(value) &&
  Object.keys(value).length === 1 &&
  typeof value.env === "string" &&
  VARIABLE.test(value.env)

// One declaration with one message: a union's errors would quote a secret that was pasted here by mistake.
export const Credential: Schema.Schema<Credential> = Schema.declare(
  (value): value is Credential =>
    isVariable(value) || (Redacted.isRedacted(value) && typeof Redacted.value(value) === "string"),
  {
    identifier: "Credential",
    message: () => "a credential is written as { env: NAME }, with the upper-case name of the variable that holds it",
    jsonSchema: {
      type: "object",
      required: ["env"],
      properties: { env: { type: "string", pattern: VARIABLE.source } },
      additionalProperties: false,
    },
  },
)

/** The variables that the credentials in some settings come from. */
export const credentialVariables = (settings: unknown): Array<string> => {
  if (isVariable(settings)) return [settings.env]
  return Predicate.isObject(settings) ? Object.values(settings).flatMap(credentialVariables) : []
}
