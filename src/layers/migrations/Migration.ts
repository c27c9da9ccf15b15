import type { SqlError } from "@effect/sql/SqlError"
import type { Constructor } from "@effect/sql/Statement"
import type * as Effect from "effect/Effect"
import type { ParseError } from "effect/ParseResult"

/** One step of the schema. A released step never changes; a later one corrects it. */
export interface Migration {
  readonly id: number
  readonly name: string
  readonly up: (sql: Constructor) => Effect.Effect<unknown, SqlError | ParseError>
}
