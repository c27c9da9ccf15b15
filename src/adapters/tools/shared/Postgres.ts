import { connect } from "node:net"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import Pg from "pg"
import type { Credential } from "../../../domain/policy/settings/Credential.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import { AdapterFailed, InvalidSettings } from "./AdapterError.ts"
import * as Credentials from "./Credentials.ts"
import { explain } from "./Network.ts"
import * as PostgresRows from "./PostgresRows.ts"
import * as Scrub from "./Scrub.ts"

// This uses the driver itself. @effect/sql would put statements in spans, and send them to whichever transaction is
// in the caller's context, even one on another database.

const MAX_CONNECTIONS = 4
const CLEAN_UP_MS = 2000

/** An open transaction. Unless it is committed, it is rolled back when its scope closes. */
export interface Transaction {
  readonly run: (statement: PostgresRows.Statement) => Effect.Effect<PostgresRows.Rows, AdapterFailed>
  /** Gives the server's refusal, if there is one, and fails if there is no answer. */
  readonly commit: Effect.Effect<AdapterFailed | undefined, AdapterFailed>
}

const isBackend = Schema.is(Schema.Struct({ processID: Schema.Int, secretKey: Schema.Int }))
const CANCEL_REQUEST_CODE = 80877102

/** A server works on after its client has gone, until it next writes. This is the protocol's way to stop it. */
const cancel = (client: Pg.Client): Effect.Effect<void> =>
  Effect.async<void>((resume) => {
    if (!isBackend(client)) return resume(Effect.void)
    const request = Buffer.alloc(16)
    for (const [index, word] of [16, CANCEL_REQUEST_CODE, client.processID, client.secretKey].entries()) {
      request.writeInt32BE(word, 4 * index)
    }
    const { host, port } = client
    const socket = host.startsWith("/") ? connect(`${host}/.s.PGSQL.${port}`) : connect(port, host)
    socket.setTimeout(CLEAN_UP_MS, () => socket.destroy())
    socket.on("error", () => {}).on("close", () => resume(Effect.void))
    socket.resume().write(request)
  })

export const open = Effect.fnUntraced(function* (
  adapter: string,
  settings: { readonly url: Credential; readonly timeout: Duration.Duration },
) {
  const url = yield* Credentials.read(adapter, settings.url)
  const limitMs = Math.ceil(Duration.toMillis(settings.timeout))
  const config = {
    connectionString: Redacted.value(url),
    fallback_application_name: `lodestar ${adapter}`,
    connectionTimeoutMillis: limitMs + 1000,
  }
  const notUrl = new InvalidSettings({
    adapter,
    problem: "url is not a postgres:// URL, or names a file that is missing",
  })
  if (!/^postgres(?:ql)?:\/\//.test(config.connectionString)) return yield* notUrl
  const { password, host, port, database } = yield* Effect.try({
    try: () => new Pg.Client(config),
    catch: () => notUrl,
  })
  const scrubber = Scrub.make([url, typeof password === "string" ? Redacted.make(password) : undefined])

  // A connection that breaks while no statement runs reports it as an event, which must have a listener.
  const ignore = (): void => {}
  const pool = yield* Effect.acquireRelease(
    Effect.sync(() =>
      new Pg.Pool({ ...config, max: MAX_CONNECTIONS, allowExitOnIdle: true })
        .on("error", ignore)
        .on("connect", (client) => client.on("error", ignore)),
    ),
    (pool) => Effect.promise(() => pool.end()),
  )

  /** The finalizer is in place before the wait, so no moment of interruption can lose a connection. */
  const borrow = Effect.fnUntraced(function* (giveBack: (client: Pg.PoolClient) => Effect.Effect<void>) {
    let held: Pg.PoolClient | undefined
    yield* Effect.addFinalizer(() => (held === undefined ? Effect.void : giveBack(held)))
    return yield* Effect.async<Pg.PoolClient, unknown>((resume, signal) =>
      pool.connect((error, client) => {
        if (signal.aborted) return client?.release()
        held = client
        resume(client === undefined ? Effect.fail(error) : Effect.succeed(client))
      }),
    )
  })

  const begin = Effect.fnUntraced(function* (tool: string, access: "READ ONLY" | "READ WRITE") {
    const failed = (error: unknown): AdapterFailed => {
      const code = error instanceof Pg.DatabaseError ? ` (SQLSTATE ${error.code})` : ""
      return new AdapterFailed({ tool, problem: shorten(scrubber.text(explain(error)), 500) + code })
    }
    let busy = false
    const send = (client: Pg.Client, text: string, query_timeout?: number) => {
      const query = { text, query_timeout }
      return Effect.mapError(
        Effect.tryPromise(() => client.query(query)),
        ({ error }) => error,
      )
    }
    const giveBack = Effect.fnUntraced(function* (client: Pg.PoolClient) {
      // DISCARD ALL drops what a statement can leave for the next call: settings, locks, temporary tables.
      const reset = Effect.zipRight(send(client, "ROLLBACK", CLEAN_UP_MS), send(client, "DISCARD ALL", CLEAN_UP_MS))
      const clean = !busy && (yield* Effect.isSuccess(reset))
      if (!clean) client.connection.stream.destroy()
      if (busy) yield* cancel(client)
      client.release(!clean)
    })
    const client = yield* Effect.mapError(borrow(giveBack), failed)

    /** A statement that was left before its end may still be running on the server. */
    const tracked = <A>(work: Effect.Effect<A, unknown>, isLeft: (result: A) => boolean = () => false) =>
      Effect.onExit(work, (exit) =>
        Effect.sync(() => {
          busy = Exit.isSuccess(exit)
            ? isLeft(exit.value)
            : !(exit.cause._tag === "Fail" && exit.cause.error instanceof Pg.DatabaseError)
        }),
      )

    // The server's own limit ends the statement if this process dies.
    const opening = `BEGIN ${access}; SET LOCAL statement_timeout = ${limitMs + 500}; SET LOCAL client_min_messages = error`
    yield* Effect.mapError(tracked(send(client, opening)), failed)
    const transaction: Transaction = {
      run: (statement) =>
        Effect.mapError(
          tracked(PostgresRows.read(client, statement), ({ count }) => count === undefined),
          failed,
        ),
      commit: Effect.matchEffect(tracked(send(client, "COMMIT")), {
        onSuccess: () => Effect.succeed(undefined),
        // Class 23 is a deferred constraint, 40 a conflict, P0 a trigger's exception. Others can follow the commit.
        onFailure: (error) =>
          error instanceof Pg.DatabaseError && /^(?:23|40(?!003)|P0)/.test(error.code ?? "")
            ? Effect.succeed(failed(error))
            : Effect.fail(failed(error)),
      }),
    }
    return transaction
  })

  return { begin, scrubber, location: `${host}:${port}/${database}` }
})
