import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { Kernel } from "effect-lodestar"
import { failsWith, Probe, query, scratchDatabase, succeeds, TEST_DATABASE } from "effect-lodestar/probe"
import * as Sql from "effect-lodestar/sql"
import { approved, rigged } from "../../support/remote/adapters.ts"
import { runUngated, withHandler } from "../../support/toolSaboteurs.ts"

const adapter = rigged(Sql.Sql, Sql.layer)

export default Probe.make({
  name: "sql-adapter-enforces-invariants",
  requires: [TEST_DATABASE],
  options: { policy: { extends: "default", rules: [{ tool: "sql.execute", then: "hold" }] } },
  run: Effect.gen(function* () {
    const url = yield* scratchDatabase
    yield* query(url, "CREATE TABLE notes AS SELECT n::text AS body FROM generate_series(1, 5) n")
    yield* query(url, "CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM notes'")
    const sql = yield* adapter.build({ url: Redacted.make(url), writes: "rows", max_rows: 3 })

    const hostile = "'); DROP TABLE notes; --"
    const written = yield* succeeds(
      approved(sql.execute, { statement: "INSERT INTO notes VALUES ($1)", params: [hostile] }),
    )
    const found = yield* Kernel.call(sql.query, {
      statement: "SELECT body FROM notes WHERE body = $1",
      params: [hostile],
    })
    assert.deepEqual([written.rows_affected, found.rows, found.truncated], [1, [{ body: hostile }], false])

    yield* failsWith("InvalidInput", Kernel.call(sql.query, { statement: "DELETE FROM notes" }))
    yield* failsWith("InvalidInput", Kernel.call(sql.execute, { statement: "DROP TABLE notes" }))
    for (const statement of [
      "SELECT wipe()",
      "SELECT 1; COMMIT; DELETE FROM notes",
      "WITH gone AS (DELETE FROM notes RETURNING 1) SELECT * FROM gone",
      "EXPLAIN ANALYZE DELETE FROM notes",
    ]) {
      yield* failsWith("AdapterFailed", Kernel.call(sql.query, { statement }))
    }
    yield* failsWith("AdapterFailed", approved(sql.execute, { statement: "DELETE FROM notes; DROP TABLE notes" }))
    assert.equal((yield* query(url, "SELECT * FROM notes")).length, 6)

    const capped = yield* Kernel.call(sql.query, { statement: "SELECT * FROM notes" })
    assert.deepEqual([capped.rows.length, capped.truncated], [3, true])
  }),
  saboteurs: [
    adapter.saboteur("a query that begins with WITH runs in a transaction that may write", (real) =>
      Effect.succeed({
        query: withHandler(real.query, (input, invocation) =>
          input.statement.startsWith("WITH")
            ? Effect.map(Effect.orDie(runUngated(real.execute, input, invocation)), ({ rows_affected, ...table }) => ({
                ...table,
                row_count: rows_affected,
              }))
            : runUngated(real.query, input, invocation),
        ),
      }),
    ),
    adapter.saboteur("parameters are pasted into the statement", (real) =>
      Effect.succeed({
        execute: withHandler(real.execute, ({ statement, params = [] }, invocation) =>
          runUngated(real.execute, { statement: statement.replace("$1", `'${params[0]}'`) }, invocation),
        ),
      }),
    ),
    adapter.loosened("the row that shows there are more is returned too", (options) => ({ ...options, max_rows: 4 })),
  ],
})
