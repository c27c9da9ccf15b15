import type { SqlError } from "@effect/sql/SqlError"
import type * as Effect from "effect/Effect"
import type { ParseError } from "effect/ParseResult"
import type { Event } from "../../domain/ledger/Event.ts"
import type { Row } from "../../domain/ledger/Projections.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import type { Loaded } from "./EventRows.ts"

type Query<A> = Effect.Effect<A, SqlError | ParseError | StoreError>

/** The rows of a table that share one key. */
export interface Group {
  readonly key: string
  readonly rows: ReadonlyArray<Row>
}

/** A table whose rows follow from the ledger. `Verifier` checks and rebuilds any table that is described so. */
export interface DerivedTable {
  readonly name: string
  /** The columns to check. Rows are grouped by the first, which must be indexed. */
  readonly columns: readonly [key: string, ...others: Array<string>]
  /** What a group of rows is called in a message, before its key. */
  readonly noun: string
  /** The key of the rows that this event bears on, if there are any. */
  readonly keyOf: (event: Event) => string | undefined
  /** For each stored group, in order, the rows that the ledger calls for. The caller checks the hashes of `page`. */
  readonly expected: (stored: ReadonlyArray<Group>, page?: Loaded) => Query<ReadonlyArray<ReadonlyArray<Row>>>
  /** By default the group's rows are deleted, and the new ones inserted. */
  readonly replace?: (group: Group) => Query<void>
}
