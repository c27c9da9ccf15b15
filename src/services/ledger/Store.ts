import type { SqlError } from "@effect/sql/SqlError"
import type * as Statement from "@effect/sql/Statement"
import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { StoreError } from "../../domain/shared/Errors.ts"

import type { Stored, Transaction } from "./Transaction.ts"

/** The database. Every statement runs inside `read` or `write`, which turn its failures into `StoreError`. */
export class Store extends Context.Tag("effect-lodestar/Store")<
  Store,
  {
    readonly sql: Statement.Constructor
    /** Tells this database from others that use the same state folder. Safe in a file name. */
    readonly name: string
    readonly read: <A, E, R>(effect: Effect.Effect<A, E, R>) => Stored<A, E, R>
    /**
     * One transaction, under a lock, so that a read followed by a write cannot race. Inside another `write` it is
     * part of that one, and adds its own `lock` and `durable` to it.
     */
    readonly write: <A, E, R>(effect: Effect.Effect<A, E, R>, options?: WriteOptions) => Stored<A, E, R>
    /** The `write` that the caller is inside. */
    readonly transaction: Effect.Effect<Transaction>
    /** Gives back the space of deleted rows. On SQLite, none of their bytes stays in the files. */
    readonly compact: Effect.Effect<void, StoreError>
    /** Wakes every watcher, in any process, once the current transaction commits. */
    readonly announce: Effect.Effect<void, SqlError>
    /** Subscribes, and gives an effect that returns when something may have been announced since it last did. */
    readonly watch: Effect.Effect<Effect.Effect<void>, never, Scope.Scope>
  }
>() {}

export interface WriteOptions {
  /** Syncs the commit to disk. */
  readonly durable?: boolean
  /**
   * What it reads and changes, such as a session's id. On Postgres, writes under different names run side by side.
   * A write that names nothing waits for all others, and holds them up.
   */
  readonly lock?: string
}
