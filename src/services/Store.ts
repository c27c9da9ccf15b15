import { type SqlClient, TransactionConnection } from "@effect/sql/SqlClient"
import type { Connection } from "@effect/sql/SqlConnection"
import { SqlError } from "@effect/sql/SqlError"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import { StoreError } from "../domain/Errors.ts"
import { describe } from "../domain/Schemas.ts"

type Stored<A, E, R> = Effect.Effect<A, Exclude<E, SqlError | ParseResult.ParseError> | StoreError, R>

/** The database. Every statement runs inside `read` or `write`, which turn its failures into `StoreError`. */
export class Store extends Context.Tag("effect-lodestar/Store")<
  Store,
  {
    readonly sql: SqlClient
    /** Tells this database from others that use the same state folder. Safe in a file name. */
    readonly name: string
    readonly read: <A, E, R>(effect: Effect.Effect<A, E, R>) => Stored<A, E, R>
    /**
     * One transaction, holding the store's only write lock, so a read followed by a write cannot race.
     * Inside another `write` it is part of that one. `durable` syncs the commit to disk.
     */
    readonly write: <A, E, R>(effect: Effect.Effect<A, E, R>, options?: WriteOptions) => Stored<A, E, R>
    /** Wakes every watcher, in any process, once the current transaction commits. */
    readonly announce: Effect.Effect<void, SqlError>
    /** Subscribes, and gives an effect that returns when something may have been announced since it last did. */
    readonly watch: Effect.Effect<Effect.Effect<void>, never, Scope.Scope>
  }
>() {}

export interface WriteOptions {
  readonly durable?: boolean
}

type Purpose = "read" | "write"

/** What a database has to supply. `make` derives the rest. */
export interface Backend extends Pick<Store["Type"], "sql" | "name" | "announce" | "watch"> {
  /** Names the database in errors, so it holds no password. */
  readonly location: string
  /** A connection for the caller alone, until the scope closes. */
  readonly reserve: (purpose: Purpose) => Effect.Effect<Connection, SqlError, Scope.Scope>
  /** Opens a transaction and takes the write lock. */
  readonly begin: (connection: Connection, options: WriteOptions) => Effect.Effect<void, SqlError>
  /** Fails unless the transaction really committed. */
  readonly commit: (connection: Connection) => Effect.Effect<void, SqlError>
  readonly explain: (error: SqlError) => string
}

interface Lease {
  readonly owner: Backend
  readonly connection: Connection
  readonly writing: boolean
}
class CurrentLease extends Context.Tag("effect-lodestar/Store/CurrentLease")<CurrentLease, Lease>() {}

export const execute = (connection: Connection, statement: string): Effect.Effect<void, SqlError> =>
  Effect.asVoid(connection.executeRaw(statement, []))

export const make = (backend: Backend): Store["Type"] => {
  const { sql, location } = backend

  const toStoreError = <A, E, R>(effect: Effect.Effect<A, E, R>): Stored<A, E, R> =>
    Effect.mapError(effect, (error) => {
      if (error instanceof SqlError) return new StoreError({ location, problem: backend.explain(error) })
      return ParseResult.isParseError(error)
        ? new StoreError({ location, problem: `a stored record is damaged (${describe(error)})` })
        : (error as Exclude<E, SqlError | ParseResult.ParseError>)
    })

  // @effect/sql sends a statement to whichever transaction is in context, even one on the caller's own database.
  const leased = <A, E, R>(effect: Effect.Effect<A, E, R>, connection: Connection, writing: boolean) =>
    effect.pipe(
      Effect.provideService(TransactionConnection, [connection, 0]),
      Effect.provideService(CurrentLease, { owner: backend, connection, writing }),
      Effect.withTracerEnabled(false),
    )

  /** The lease that the caller is already inside. Nested calls are the rule, so they set nothing up again. */
  const currentLease: Effect.Effect<Lease | undefined> = Effect.contextWith((context: Context.Context<never>) => {
    const lease = Option.getOrUndefined(Context.getOption(context, CurrentLease))
    return lease?.owner === backend ? lease : undefined
  })

  const reserved = <A, E, R>(purpose: Purpose, use: (connection: Connection) => Effect.Effect<A, E, R>) =>
    Effect.scopedWith((scope) => Effect.flatMap(Scope.extend(backend.reserve(purpose), scope), use))

  const transaction = <A, E, R>(effect: Effect.Effect<A, E, R>, connection: Connection, options: WriteOptions) =>
    Effect.uninterruptibleMask((restore) =>
      backend.begin(connection, options).pipe(
        Effect.zipRight(restore(leased(effect, connection, true))),
        Effect.tap(() => backend.commit(connection)),
        Effect.onError(() => Effect.ignore(execute(connection, "ROLLBACK"))),
      ),
    )

  return {
    sql,
    name: backend.name,
    announce: backend.announce,
    watch: backend.watch,
    read: (effect) =>
      toStoreError(
        Effect.flatMap(currentLease, (lease) =>
          lease === undefined ? reserved("read", (connection) => leased(effect, connection, false)) : effect,
        ),
      ),
    write: (effect, options = {}) =>
      toStoreError(
        Effect.flatMap(currentLease, (lease) => {
          if (lease === undefined) return reserved("write", (connection) => transaction(effect, connection, options))
          return lease.writing ? effect : transaction(effect, lease.connection, options)
        }),
      ),
  }
}

/** Decodes the rows of a query: `sql`...`.pipe(rows(Row))`. */
export const rows = <A, I>(
  row: Schema.Schema<A, I>,
): (<E, R>(query: Effect.Effect<unknown, E, R>) => Effect.Effect<ReadonlyArray<A>, E | ParseResult.ParseError, R>) => {
  const decode = Schema.decodeUnknown(Schema.Array(row))
  return (query) => Effect.flatMap(query, (result) => decode(result))
}

/** Postgres returns counts and 64-bit integers as text. */
export const Count = Schema.Union(Schema.Number, Schema.NumberFromString)
