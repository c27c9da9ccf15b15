import * as path from "node:path"
import * as Reactivity from "@effect/experimental/Reactivity"
import type { Connection } from "@effect/sql/SqlConnection"
import { SqlError } from "@effect/sql/SqlError"
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient"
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
import * as Turns from "./Turns.ts"

const LOCK_WAIT_SECONDS = 10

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
const pragma = (connection: Connection, setting: string): Effect.Effect<void, SqlError> =>
  Effect.suspend(() => connection.executeUnprepared(`PRAGMA ${setting}`, [], undefined)).pipe(
    Effect.catchAllDefect((cause) => new SqlError({ cause })),
    whenFree,
    Effect.asVoid,
  )

const explain = (error: SqlError): string =>
  isBusy(error) ? `another process has kept it locked for ${LOCK_WAIT_SECONDS} s` : messageOf(error.cause)

const make = Effect.fnUntraced(function* (filename: string, readonly: boolean) {
  const unusable = (problem: string): StoreError => new StoreError({ location: filename, problem })
  const sql = yield* SqliteClient.make({ filename, readonly, disableWAL: true }).pipe(
    Effect.catchAllDefect((cause) => unusable(messageOf(cause))),
  )
  yield* sql.reserve.pipe(
    Effect.tap((connection) => pragma(connection, "busy_timeout = 0")),
    Effect.tap((connection) => (readonly ? Effect.void : pragma(connection, "journal_mode = WAL"))),
    Effect.scoped,
    Effect.mapError((error) => unusable(explain(error))),
  )
  const turns = yield* Turns.make
  // Those queued behind a writer that gave up have waited as long as it did, so they try only once more.
  let hasGivenUp = false
  const lock = (connection: Connection): Effect.Effect<void, SqlError> =>
    Effect.suspend(() => {
      const attempt = Store.execute(connection, "BEGIN IMMEDIATE")
      return Effect.onExit(hasGivenUp ? attempt : whenFree(attempt), (exit) =>
        Effect.sync(() => {
          hasGivenUp = Exit.isFailure(exit) && turns.waiting() > 0
        }),
      )
    })
  const store = Store.make({
    sql,
    name: "sqlite",
    location: filename,
    reserve: () => Effect.zipRight(turns.take, sql.reserve),
    // Immediate, because a deferred transaction that reads first fails when another writer gets in between.
    begin: (connection, { durable }) =>
      Effect.zipRight(pragma(connection, `synchronous = ${durable ? "FULL" : "NORMAL"}`), lock(connection)),
    commit: (connection) => Store.execute(connection, "COMMIT"),
    explain,
    announce: Effect.void,
    watch: Effect.succeed(Effect.sleep("100 millis")),
  })
  yield* (readonly ? expectCurrent : migrate)(store, filename)
  return store
})

const layerAt = (filename: string, readonly = false): Layer.Layer<Store.Store, StoreError> =>
  Layer.provide(Layer.scoped(Store.Store, make(filename, readonly)), Reactivity.layer)

/** `lodestar.db` in the state folder. Any number of processes may share it. */
export const layer: Layer.Layer<Store.Store, StoreError, Home> = Layer.unwrapEffect(
  Effect.map(Home, (home) => layerAt(path.join(home.path, "lodestar.db"))),
)

/** The same file, on a connection that cannot write. Where there is none yet, this fails. */
export const layerReadOnly: Layer.Layer<Store.Store, StoreError, Home> = Layer.unwrapEffect(
  Effect.map(Home, (home) => layerAt(path.join(home.path, "lodestar.db"), true)),
)

/** Gone when the Layer closes. */
export const layerMemory: Layer.Layer<Store.Store, StoreError> = layerAt(":memory:")
