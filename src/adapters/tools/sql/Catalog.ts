import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { ColumnSource } from "../../../domain/provenance/TableRows.ts"
import type { Transaction } from "../shared/Postgres.ts"
import type { Rows } from "../shared/PostgresRows.ts"

const LOOKUP = `
  SELECT wanted.position::int, n.nspname, c.relname, a.attname, c.relkind NOT IN ('r', 'p')
  FROM unnest($1::oid[], $2::int[]) WITH ORDINALITY AS wanted (relation, number, position)
  JOIN pg_catalog.pg_attribute a ON a.attrelid = wanted.relation AND a.attnum = wanted.number
  JOIN pg_catalog.pg_class c ON c.oid = a.attrelid
  JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace`

const Found = Schema.Array(Schema.Tuple(Schema.Int, Schema.String, Schema.String, Schema.String, Schema.Boolean))

/**
 * Where each column of a result is stored, by its position. Postgres follows a plain column through joins, subqueries
 * and WITH, and reports no table for an expression or a union.
 */
export const sourcesOf = Effect.fnUntraced(function* ({ run }: Transaction, origins: Rows["origins"]) {
  const { rows } = yield* run({
    text: LOOKUP,
    values: [origins.map(({ tableID }) => tableID >>> 0), origins.map(({ columnID }) => columnID)],
    maxRows: origins.length,
    maxBytes: 2 ** 20,
  })
  return new Map(
    (yield* Schema.decodeUnknown(Found)(rows)).map(
      ([position, schema, table, column, view]): [number, ColumnSource] => [
        position - 1,
        { schema, table, column, ...(view && { view }) },
      ],
    ),
  )
})
