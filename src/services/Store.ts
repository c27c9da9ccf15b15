import type { Connection } from "@effect/sql/SqlConnection"
import { SqlError } from "@effect/sql/SqlError"
import * as Statement from "@effect/sql/Statement"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { Either } from "effect/Either"
import * as FiberRef from "effect/FiberRef"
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

export interface Transaction {
  /** Statements to run just before the commit. A later one replaces an earlier one under the same key. */
  readonly deferred: Map<string, Effect.Effect<unknown, SqlError>>
}

/** What a database has to supply. `make` derives the rest. */
export interface Backend extends Pick<Store["Type"], "name" | "watch"> {
  readonly compiler: Statement.Compiler
  /** Names the database in errors, so it holds no password. */
  readonly location: string
  /** A connection for the caller alone, until the scope closes. A writer passes its options. */
  readonly reserve: (writer?: WriteOptions) => Effect.Effect<Connection, SqlError, Scope.Scope>
  /** Opens a transaction and takes its lock. */
  readonly begin: (connection: Connection, options: WriteOptions) => Effect.Effect<void, SqlError>
  /** Adds a lock or durability to the open transaction. */
  readonly extend: (connection: Connection, options: WriteOptions) => Effect.Effect<void, SqlError>
  /** Fails unless the transaction really committed. */
  readonly commit: (connection: Connection, durable: boolean) => Effect.Effect<void, SqlError>
  readonly announce: (connection: Connection) => Effect.Effect<void, SqlError>
  readonly compact: (connection: Connection) => Effect.Effect<void, SqlError>
  readonly explain: (error: SqlError) => string
}

/** How a backend explains a transaction that it undid because two were waiting for each other. It is tried again. */
export const DEADLOCK = "two writes were waiting for each other"

interface OpenTransaction extends Transaction {
  /** Undefined when it holds the whole store. */
  readonly locks: Set<string> | undefined
  durable: boolean
}

interface Lease {
  readonly connection: Connection
  readonly open?: OpenTransaction
}

export const execute = (connection: Connection, statement: string): Effect.Effect<void, SqlError> =>
  Effect.asVoid(connection.executeRaw(statement, []))

type OnConnection = <A>(use: (connection: Connection) => Effect.Effect<A, SqlError>) => Effect.Effect<A, SqlError>

/** @effect/sql opens a span and a scope for each statement, which costs more than SQLite takes to run it. */
const directStatements = (plain: Statement.Constructor, onConnection: OnConnection): Statement.Constructor => {
  function commit(this: Statement.Statement<unknown>): Effect.Effect<unknown, SqlError> {
    return onConnection((connection) => connection.execute(...this.compile(), undefined))
  }
  const sql = (parts: TemplateStringsArray, ...values: Array<unknown>): unknown =>
    Object.assign(plain(parts, ...values), { commit })
  return Object.assign(sql as Statement.Constructor, plain)
}

export const make = (backend: Backend): Store["Type"] => {
  const { location } = backend
  const lease = FiberRef.unsafeMake<Lease | undefined>(undefined, { join: (parent) => parent })

  const toStoreError = <A, E, R>(effect: Effect.Effect<A, E, R>): Stored<A, E, R> =>
    Effect.mapError(effect, (error) => {
      if (error instanceof SqlError) return new StoreError({ location, problem: backend.explain(error) })
      return ParseResult.isParseError(error)
        ? new StoreError({ location, problem: `a stored record is damaged (${describe(error)})` })
        : (error as Exclude<E, SqlError | ParseResult.ParseError>)
    })

  const reserved = <A, E, R>(use: (connection: Connection) => Effect.Effect<A, E, R>, writer?: WriteOptions) =>
    Effect.scopedWith((scope) => Effect.flatMap(Scope.extend(backend.reserve(writer), scope), use))

  const onConnection: OnConnection = (use) =>
    FiberRef.getWith(lease, (held) => (held === undefined ? reserved(use) : use(held.connection)))

  const transact = <A, E, R>(effect: Effect.Effect<A, E, R>, connection: Connection, options: WriteOptions) =>
    Effect.uninterruptibleMask((restore) => {
      const locks = options.lock === undefined ? undefined : new Set([options.lock])
      const open: OpenTransaction = { deferred: new Map(), locks, durable: options.durable ?? false }
      return backend.begin(connection, options).pipe(
        Effect.zipRight(restore(effect)),
        Effect.tap(() => Effect.all(open.deferred.values(), { discard: true })),
        Effect.locally(lease, { connection, open }),
        Effect.tap(() => backend.commit(connection, open.durable)),
        Effect.onError(() => Effect.ignore(execute(connection, "ROLLBACK"))),
      )
    })

  const join = <A, E, R>(
    effect: Effect.Effect<A, E, R>,
    connection: Connection,
    open: OpenTransaction,
    options: WriteOptions,
  ) => {
    const lock = options.lock !== undefined && open.locks?.has(options.lock) === false ? options.lock : undefined
    const durable = options.durable === true && !open.durable
    if (lock === undefined && !durable) return effect
    if (lock !== undefined) open.locks?.add(lock)
    open.durable ||= durable
    return Effect.zipRight(backend.extend(connection, { durable, ...(lock !== undefined && { lock }) }), effect)
  }

  const againAfterDeadlock = <A, E, R>(attempt: Effect.Effect<A, E, R>, times = 3): Effect.Effect<A, E, R> =>
    Effect.catchAll(attempt, (error) =>
      times > 0 && error instanceof StoreError && error.problem === DEADLOCK
        ? againAfterDeadlock(attempt, times - 1)
        : Effect.fail(error),
    )

  const acquirer = FiberRef.getWith(lease, (held) => (held ? Effect.succeed(held.connection) : backend.reserve()))

  return {
    sql: directStatements(Statement.make(acquirer, backend.compiler, [], undefined), onConnection),
    name: backend.name,
    announce: onConnection(backend.announce),
    compact: toStoreError(onConnection(backend.compact)),
    watch: backend.watch,
    transaction: FiberRef.getWith(lease, (held) =>
      held?.open === undefined ? Effect.dieMessage("There is no write in progress") : Effect.succeed(held.open),
    ),
    read: (effect) =>
      toStoreError(
        FiberRef.getWith(lease, (held) =>
          held === undefined ? reserved((connection) => Effect.locally(effect, lease, { connection })) : effect,
        ),
      ),
    write: (effect, options = {}) =>
      FiberRef.getWith(lease, (held) => {
        if (held?.open !== undefined) return toStoreError(join(effect, held.connection, held.open, options))
        const on = (connection: Connection) => transact(effect, connection, options)
        return againAfterDeadlock(toStoreError(held === undefined ? reserved(on, options) : on(held.connection)))
      }),
  }
}

/** Decodes the rows of a query: `sql`...`.pipe(rows(Row))`. */
export const rows = <A, I>(
  row: Schema.Schema<A, I>,
): (<E, R>(query: Effect.Effect<unknown, E, R>) => Effect.Effect<ReadonlyArray<A>, E | ParseResult.ParseError, R>) => {
  // Made at first use, as a hook runs few of the queries that it loads.
  let decode: ((result: unknown) => Either<ReadonlyArray<A>, ParseResult.ParseError>) | undefined
  return (query) =>
    Effect.flatMap(query, (result) => {
      decode ??= Schema.decodeUnknownEither(Schema.Array(row))
      return decode(result)
    })
}

export const idRows = rows(Schema.Struct({ id: Schema.String }))

/** Postgres returns counts and 64-bit integers as text. */
export const Count = Schema.Union(Schema.Number, Schema.NumberFromString)

/** As text, since SQLite plans a statement anew each time that its limit is a parameter. */
export const atMost = (count: number): Statement.Fragment => Statement.unsafeFragment(`LIMIT ${Math.trunc(count)}`)

/** After a column of hexadecimal ids: those that start so. Unlike `LIKE`, a range uses the index in both databases. */
export const startingWith = (sql: Statement.Constructor, prefix: string): Statement.Fragment =>
  sql`BETWEEN ${prefix} AND ${prefix.padEnd(40, "f")}`
