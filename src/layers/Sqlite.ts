import { closeSync, fdatasyncSync, openSync, realpathSync } from "node:fs"
import * as path from "node:path"
import type { Connection } from "@effect/sql/SqlConnection"
import { SqlError } from "@effect/sql/SqlError"
import * as Statement from "@effect/sql/Statement"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Schedule from "effect/Schedule"
import { messageOf, StoreError } from "../domain/Errors.ts"
import { Home } from "../services/Home.ts"
import * as Store from "../services/Store.ts"
import { expectCurrent, migrate } from "./migrations/index.ts"
import * as SqliteConnection from "./SqliteConnection.ts"
import * as Turns from "./Turns.ts"

const LOCK_WAIT_SECONDS = 10
const IN_MEMORY = ":memory:"

const isBusy = ({ cause }: SqlError): boolean =>
  Predicate.hasProperty(cause, "code") && String(cause.code).startsWith("SQLITE_BUSY")

/**
 * SQLite's own busy handler blocks the event loop and backs off until a writer starves, so waiting is done here, at a
 * short, even pace. It goes by the real clock, as the other process does.
 */
const whenFree = <A>(effect: Effect.Effect<A, SqlError>): Effect.Effect<A, SqlError> =>
  Effect.catchIf(effect, isBusy, () =>
    Effect.retry(effect, {
      while: isBusy,
      schedule: Schedule.spaced("2 millis").pipe(
        Schedule.jitteredWith({ min: 0, max: 2 }),
        Schedule.upTo(`${LOCK_WAIT_SECONDS} seconds`),
      ),
    }).pipe(Effect.withClock(Clock.make())),
  )

/** A pragma acts when it is prepared, so it must bypass the statement cache. */
const pragma = (connection: Connection, setting: string): Effect.Effect<unknown, SqlError> =>
  whenFree(connection.executeUnprepared(`PRAGMA ${setting}`, [], undefined))

const explain = (error: SqlError): string =>
  isBusy(error) ? `another process has kept it locked for ${LOCK_WAIT_SECONDS} s` : messageOf(error.cause)

/**
 * Syncs the write-ahead log after a commit, which is all that `synchronous = FULL` adds. That setting cannot change
 * inside a transaction, and it would keep other processes locked out until the disk answers.
 */
const syncLog = (filename: string): Effect.Effect<void, SqlError> =>
  Effect.try({
    try: () => {
      const log = openSync(`${realpathSync.native(filename)}-wal`, "r+")
      try {
        fdatasyncSync(log)
      } finally {
        closeSync(log)
      }
    },
    catch: (cause) => new SqlError({ cause }),
  })

const compact = Effect.fnUntraced(function* (connection: Connection) {
  yield* whenFree(Store.execute(connection, "VACUUM"))
  // This pragma reports a reader in its way as a row, not as an error.
  const emptyLog = Effect.filterOrFail(
    connection.executeUnprepared("PRAGMA wal_checkpoint(TRUNCATE)", [], undefined),
    ([row]) => row?.busy === 0,
    () => new SqlError({ cause: { code: "SQLITE_BUSY" } }),
  )
  yield* whenFree(emptyLog)
})

const make = Effect.fnUntraced(function* (filename: string, readonly: boolean) {
  const unusable = (error: SqlError): StoreError => new StoreError({ location: filename, problem: explain(error) })
  const connection = yield* Effect.mapError(SqliteConnection.open(filename, readonly), unusable)
  const turns = yield* Turns.make
  // Those queued behind a writer that gave up have waited as long as it did, so they try only once more.
  let hasGivenUp = false
  // Immediate, because a deferred transaction that reads first fails when another writer gets in between.
  const attempt = Store.execute(connection, "BEGIN IMMEDIATE")
  const begin = Effect.suspend(() =>
    Effect.onExit(hasGivenUp ? attempt : whenFree(attempt), (exit) =>
      Effect.sync(() => {
        hasGivenUp = Exit.isFailure(exit) && turns.waiting("") > 0
      }),
    ),
  )
  const commit = Store.execute(connection, "COMMIT")
  const store = Store.make({
    compiler: Statement.makeCompilerSqlite(),
    name: "sqlite",
    location: filename,
    reserve: () => Effect.as(turns.take(""), connection),
    begin: () => begin,
    extend: () => Effect.void,
    commit: (_, durable) => (durable && filename !== IN_MEMORY ? Effect.zipRight(commit, syncLog(filename)) : commit),
    compact,
    explain,
    announce: () => Effect.void,
    watch: Effect.succeed(Effect.sleep("100 millis")),
  })
  // A reader too has to wait while another process recovers or closes the log.
  const settings = readonly ? ["journal_mode"] : ["journal_mode = WAL", "synchronous = NORMAL"]
  yield* Effect.mapError(
    Effect.forEach(settings, (setting) => pragma(connection, setting)),
    unusable,
  )
  yield* (readonly ? expectCurrent : migrate)(store, filename)
  return store
})

const layerAt = (filename: string, readonly = false): Layer.Layer<Store.Store, StoreError> =>
  Layer.scoped(Store.Store, make(filename, readonly))

/** `lodestar.db` in the state folder. Any number of processes may share it. */
export const layer: Layer.Layer<Store.Store, StoreError, Home> = Layer.unwrapEffect(
  Effect.map(Home, (home) => layerAt(path.join(home.path, "lodestar.db"))),
)

/** The same file, on a connection that cannot write. Where there is none yet, this fails. */
export const layerReadOnly: Layer.Layer<Store.Store, StoreError, Home> = Layer.unwrapEffect(
  Effect.map(Home, (home) => layerAt(path.join(home.path, "lodestar.db"), true)),
)

/** Gone when the Layer closes. */
export const layerMemory: Layer.Layer<Store.Store, StoreError> = layerAt(IN_MEMORY)
