import type { Connection } from "@effect/sql/SqlConnection"
import { SqlError } from "@effect/sql/SqlError"
import Sqlite from "better-sqlite3"
import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"

const MOST_PREPARED = 300

const attempt = <A>(run: () => A): Effect.Effect<A, SqlError> =>
  Effect.try({ try: run, catch: (cause) => new SqlError({ cause }) })

/** better-sqlite3 as a connection of @effect/sql. It never waits for a lock: a busy database is an error. */
export const open = Effect.fnUntraced(function* (
  filename: string,
  readonly: boolean,
): Effect.fn.Return<Connection, SqlError, Scope> {
  const database = yield* Effect.acquireRelease(
    attempt(() => new Sqlite(filename, { readonly, timeout: 0 })),
    (opened) => Effect.sync(() => opened.close()),
  )
  const prepared = new Map<string, Sqlite.Statement>()
  const prepare = (text: string): Sqlite.Statement => {
    if (prepared.size > MOST_PREPARED) prepared.clear()
    const statement = prepared.get(text) ?? database.prepare(text)
    prepared.set(text, statement)
    return statement
  }
  const run = (statement: Sqlite.Statement, parameters: ReadonlyArray<unknown>): Array<unknown> => {
    if (statement.reader) return statement.all(parameters)
    statement.run(parameters)
    return []
  }
  const execute = (text: string, parameters: ReadonlyArray<unknown>) => attempt(() => run(prepare(text), parameters))
  return {
    execute,
    executeRaw: execute,
    executeUnprepared: (text, parameters) => attempt(() => run(database.prepare(text), parameters)),
    executeValues: (text, parameters) =>
      attempt(() => database.prepare<unknown[], unknown[]>(text).raw().all(parameters)),
    executeStream: () => Effect.dieMessage("The store reads by pages, never by a cursor"),
  }
})
