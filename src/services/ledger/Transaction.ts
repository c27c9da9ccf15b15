import type { SqlError } from "@effect/sql/SqlError"
import type * as Effect from "effect/Effect"
import type * as ParseResult from "effect/ParseResult"
import type { StoreError } from "../../domain/shared/Errors.ts"

/** An effect whose database errors have become `StoreError`. */
export type Stored<A, E, R> = Effect.Effect<A, Exclude<E, SqlError | ParseResult.ParseError> | StoreError, R>

export interface Transaction {
  /** Statements to run just before the commit. A later one replaces an earlier one under the same key. */
  readonly deferred: Map<string, Effect.Effect<unknown, SqlError>>
}
