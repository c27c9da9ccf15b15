import type { SqlClient } from "@effect/sql/SqlClient"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { StoreError } from "../../domain/Errors.ts"
import { rows, type Store } from "../../services/Store.ts"
import { ledger } from "./0001-ledger.ts"
import { approvals } from "./0002-approvals.ts"
import { proxy } from "./0003-proxy.ts"
import { memory } from "./0004-memory.ts"
import { sentinels } from "./0005-sentinels.ts"
import { provenance } from "./0006-provenance.ts"
import { payments } from "./0007-payments.ts"
import { pins } from "./0008-pins.ts"
import { hooks } from "./0009-hooks.ts"
import type { Migration } from "./Migration.ts"

const MIGRATIONS: ReadonlyArray<Migration> = [
  ledger,
  approvals,
  proxy,
  memory,
  sentinels,
  provenance,
  payments,
  pins,
  hooks,
]

const outstanding = Effect.fnUntraced(function* (sql: SqlClient, location: string) {
  const applied = yield* sql`SELECT id FROM migrations`.pipe(rows(Schema.Struct({ id: Schema.Int })))
  if (applied.some(({ id }) => !MIGRATIONS.some((known) => known.id === id))) {
    return yield* new StoreError({ location, problem: "a newer Lodestar wrote it; upgrade this one" })
  }
  return MIGRATIONS.filter(({ id }) => !applied.some((done) => done.id === id))
})

/** Brings the schema up to date in one transaction, so that processes which start together take turns. */
export const migrate = ({ sql, write }: Store["Type"], location: string): Effect.Effect<void, StoreError> =>
  write(
    Effect.gen(function* () {
      yield* sql`CREATE TABLE IF NOT EXISTS migrations (id INTEGER PRIMARY KEY, name TEXT NOT NULL)`
      for (const { id, name, up } of yield* outstanding(sql, location)) {
        yield* up(sql)
        yield* sql`INSERT INTO migrations (id, name) VALUES (${id}, ${name})`
      }
    }),
  )

/** For a connection that cannot migrate. */
export const expectCurrent = ({ sql, read }: Store["Type"], location: string): Effect.Effect<void, StoreError> =>
  Effect.flatMap(read(outstanding(sql, location)), (due) =>
    due.length === 0
      ? Effect.void
      : new StoreError({ location, problem: "an older Lodestar wrote it; `lodestar log verify` upgrades it" }),
  )
