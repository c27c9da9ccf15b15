import * as Schema from "effect/Schema"

export const MIB = 2 ** 20

export const orElse = <A, I>(schema: Schema.Schema<A, I>, fallback: NoInfer<A>) =>
  Schema.optionalWith(schema, { default: () => fallback })
