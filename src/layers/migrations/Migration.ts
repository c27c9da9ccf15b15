import type { SqlClient } from "@effect/sql/SqlClient"
import type { SqlError } from "@effect/sql/SqlError"
import type * as Effect from "effect/Effect"

/** One step of the schema. A released step never changes; a later one corrects it. */
export interface Migration {
  readonly id: number
  readonly name: string
  readonly up: (sql: SqlClient) => Effect.Effect<unknown, SqlError>
}
