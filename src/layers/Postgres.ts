import { Socket } from "node:net"
import * as Reactivity from "@effect/experimental/Reactivity"
import type { Connection } from "@effect/sql/SqlConnection"
import { SqlError } from "@effect/sql/SqlError"
import * as PgClient from "@effect/sql-pg/PgClient"
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import Pg from "pg"
import { codeOf, messageOf, StoreError } from "../domain/shared/Errors.ts"
import { digest, sha256 } from "../domain/shared/Hash.ts"
import * as SqlStore from "../services/ledger/SqlStore.ts"
import { Store, type WriteOptions } from "../services/ledger/Store.ts"
import * as FairLock from "./FairLock.ts"
import { expectCurrent, migrate } from "./migrations/index.ts"
import * as Listener from "./PostgresListener.ts"

export interface Options {
  /** How long to wait for a connection, and how long a transaction may stall. The other limits follow from it. */
  readonly timeout?: Duration.DurationInput
  /** The server refuses every write on these connections. */
  readonly readOnly?: boolean
}

/** "Lodestar" in ASCII. */
const WHOLE_STORE = 0x4c6f646573746172n
const LOCK_NOT_AVAILABLE = "55P03"
const DEADLOCK_DETECTED = "40P01"
const DISK_FULL = "53100"
const CORRUPT = ["XX001", "XX002"]

const limitsOf = (timeout: number) => ({
  connectMillis: timeout,
  stallMillis: timeout,
  // Longer than a stall, so that those who wait outlast a holder that has frozen.
  lockMillis: Math.ceil(timeout * 1.5),
  silenceMillis: timeout * 2,
  queueMillis: timeout * 3,
  pollMillis: timeout / 2,
})
type Limits = ReturnType<typeof limitsOf>

const failure = (problem: string): SqlError => new SqlError({ cause: new Error(problem) })

// An @ after the host is the rest of a password with a bare / or ? in it, which errors would then show as a name.
const WELL_FORMED = /^postgres(?:ql)?:\/\/[^/?#]*(?:\/[^?@#]*)?(?:\?([^@#]*))?$/i

const addressOf = Effect.fnUntraced(function* (connectionString: string) {
  const invalid = (problem: string): StoreError => new StoreError({ location: "the database URL", problem })
  const parts = WELL_FORMED.exec(connectionString)
  const advice = "write it as postgres://user:password@host:5432/database, and percent-encode any / ? # or @ in a part"
  if (parts === null) return yield* invalid(advice)
  const { host, port, database } = yield* Effect.try({
    try: () => new Pg.Client({ connectionString }),
    catch: (cause) => invalid(Predicate.hasProperty(cause, "syscall") ? messageOf(cause) : advice),
  })
  const location = `postgres://${host}:${port}/${database}`
  // From the address and not the contents, or emptying the database would also shed its checkpoint.
  const name = `postgres-${digest([location, new URLSearchParams(parts[1]).get("options")]).slice(0, 16)}`
  return { location, name }
})

const configOf = (connectionString: string, limits: Limits): Pg.PoolConfig => ({
  connectionString,
  fallback_application_name: "lodestar",
  connectionTimeoutMillis: limits.connectMillis,
  idleTimeoutMillis: limits.stallMillis,
  allowExitOnIdle: true,
  // The driver's query timeout leaves a dead connection in the pool. A socket that closes itself does not.
  stream: () => {
    const socket = new Socket()
    return socket.setTimeout(limits.silenceMillis, () =>
      socket.destroy(new Error(`it has not answered for ${limits.silenceMillis / 1000} s`)),
    )
  },
})

/** The driver cancels an interrupted statement from another connection, which can hit the statement after it. */
const finishingStatements = (connection: Connection): Connection => ({
  execute: (...args) => Effect.uninterruptible(connection.execute(...args)),
  executeRaw: (...args) => Effect.uninterruptible(connection.executeRaw(...args)),
  executeValues: (...args) => Effect.uninterruptible(connection.executeValues(...args)),
  executeUnprepared: (...args) => Effect.uninterruptible(connection.executeUnprepared(...args)),
  executeStream: (...args) => connection.executeStream(...args),
})

const reserving = Effect.fnUntraced(function* (sql: PgClient.PgClient, limits: Limits) {
  // The driver loses a connection that arrives after its caller was interrupted.
  const connection = Effect.map(Effect.uninterruptible(sql.reserve), finishingStatements)
  // This process's writers queue here, so that they do not fill the pool while they wait for one lock.
  const locks = yield* FairLock.make
  const turn = (lock: string) =>
    Effect.interruptible(locks.take(lock)).pipe(
      Effect.timeoutFail({
        duration: limits.queueMillis,
        onTimeout: () => failure(`earlier writes have kept this one waiting for ${limits.queueMillis / 1000} s`),
      }),
      Effect.withClock(Clock.make()),
    )
  const reserve: SqlStore.Backend["reserve"] = (writer) =>
    writer === undefined ? connection : Effect.zipRight(turn(writer.lock ?? ""), connection)
  return reserve
})

const lockOn = (name: string): string => `pg_advisory_xact_lock(${BigInt(`0x${sha256(name).slice(0, 15)}`)})`

const syncing = (durable: boolean): string => `SET LOCAL synchronous_commit = ${durable ? "on" : "off"}`

// Read committed whatever the server's default: a snapshot taken before the lock would miss the last holder's writes.
// Writers that name a lock never wait for each other on the shared one. It only keeps out a writer of the whole store.
const beginning = (limits: Limits, { durable = false, lock }: WriteOptions): string => `
  BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL lock_timeout = ${limits.lockMillis};
  SET LOCAL idle_in_transaction_session_timeout = ${limits.stallMillis};
  ${syncing(durable)};
  SELECT ${lock === undefined ? `pg_advisory_xact_lock(${WHOLE_STORE})` : `pg_advisory_xact_lock_shared(${WHOLE_STORE}), ${lockOn(lock)}`}`

const extending = ({ durable, lock }: WriteOptions): string =>
  [...(durable ? [syncing(true)] : []), ...(lock === undefined ? [] : [`SELECT ${lockOn(lock)}`])].join(";")

/** After a failed statement, Postgres answers COMMIT by rolling back, and calls that success. */
const commit = (connection: Connection): Effect.Effect<void, SqlError> =>
  Effect.flatMap(connection.executeRaw("COMMIT", []), (result) =>
    Predicate.hasProperty(result, "command") && result.command === "COMMIT"
      ? Effect.void
      : failure("a statement failed, so its transaction was rolled back"),
  )

/** Its own words for these speak of sockets, or of an administrator's command. */
const NOT_RUNNING = ["ECONNREFUSED", "57P03"]
const UNREACHABLE = ["ENOENT", "ENOTFOUND", "EAI_AGAIN", "EHOSTUNREACH", "ENETUNREACH", "ETIMEDOUT"]
const HUNG_UP = ["ECONNRESET", "EPIPE", "57P01", "57P02"]

const START_IT = "Start the server, or correct LODESTAR_DATABASE_URL, and then check with `lodestar doctor`"

const explaining =
  (limits: Limits) =>
  ({ cause }: SqlError): string => {
    const code = codeOf(cause)
    if (code === DEADLOCK_DETECTED) return SqlStore.DEADLOCK
    if (code === LOCK_NOT_AVAILABLE) return `another process has kept it locked for ${limits.lockMillis / 1000} s`
    const said = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause)
    if (NOT_RUNNING.includes(code)) return `the server is not running, or not ready (${said}). ${START_IT}`
    if (UNREACHABLE.includes(code) || /connection timeout|timeout exceeded when trying to connect/.test(said)) {
      return `the server cannot be reached (${said}). ${START_IT}`
    }
    if (code === DISK_FULL)
      return "the server's disk is full. Free some space there, and then check with `lodestar doctor`"
    if (CORRUPT.includes(code))
      return `it is corrupt (${said}). Restore it from a backup, and run \`lodestar log verify\``
    if (/unique constraint "(?:packed_)?events_pkey"/.test(said)) return SqlStore.STALE_HEAD
    const hasHungUp = HUNG_UP.includes(code) || /terminated unexpectedly|is not queryable/.test(said)
    return hasHungUp ? `the server closed the connection (${said})` : said
  }

const READ_ONLY: Pg.PoolConfig = {
  onConnect: (client) => client.query("SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY"),
}

const make = Effect.fnUntraced(function* (url: Redacted.Redacted, options: Options) {
  const limits = limitsOf(Math.ceil(Duration.toMillis(options.timeout ?? "10 seconds")))
  const { location, name } = yield* addressOf(Redacted.value(url))
  const config = configOf(Redacted.value(url), limits)
  const acquire = Effect.acquireRelease(
    // The pool has already dropped an idle connection that fails. Unheard, the error would end the process.
    Effect.sync(() => new Pg.Pool({ ...config, ...(options.readOnly && READ_ONLY) }).on("error", () => {})),
    (pool) => Effect.promise(() => pool.end()),
  )
  const sql = yield* Effect.orDie(PgClient.fromPool({ acquire }))
  const store = SqlStore.make({
    compiler: PgClient.makeCompiler(),
    name,
    location,
    reserve: yield* reserving(sql, limits),
    begin: (connection, writer) => SqlStore.execute(connection, beginning(limits, writer)),
    extend: (connection, writer) => SqlStore.execute(connection, extending(writer)),
    commit,
    // Autovacuum does it, without a statement that could outlast the connection's limits.
    compact: () => Effect.void,
    explain: explaining(limits),
    announce: (connection) => SqlStore.execute(connection, `SELECT pg_notify('${Listener.CHANNEL}', '')`),
    watch: yield* Listener.make(config, Duration.millis(limits.pollMillis)),
  })
  yield* (options.readOnly ? expectCurrent : migrate)(store, location)
  return store
})

/** Any number of processes and machines may share the database. */
export const layer = (url: Redacted.Redacted, options: Options = {}): Layer.Layer<Store, StoreError> =>
  Layer.provide(Layer.scoped(Store, make(url, options)), Reactivity.layer)
