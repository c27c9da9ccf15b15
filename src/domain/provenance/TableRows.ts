/**
 * The agent writes a query, so it chooses the names of the result's columns: `select note as email`. A result that says
 * where each column is stored is therefore read by those stored names, and a computed column is never a record.
 */

import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Json from "../shared/Json.ts"

export const ColumnSource = Schema.Struct({
  schema: Schema.String,
  table: Schema.String,
  column: Schema.String,
  /** Set for a view or a foreign table, whose columns may be computed from anything. */
  view: Schema.optional(Schema.Boolean),
})
export type ColumnSource = typeof ColumnSource.Type

/** By the column's name in the result. */
export const ColumnSources = Schema.Record({ key: Schema.String, value: ColumnSource })

/** The values of a policy's field in one item of a result. */
export type FieldReader = (field: string) => Array<Json.Json | undefined>

/** A view counts only if the policy names it. So does a field inside a JSON column, lest that pass for a table. */
const read = ({ schema, table, column, view }: ColumnSource, value: Json.Json | undefined, field: string) => {
  if (field === column && view !== true) return Json.select(value, [], "exact")
  const name = [`${table}.${column}`, `${schema}.${table}.${column}`].find((it) => `${field}.`.startsWith(`${it}.`))
  return name === undefined ? [] : Json.select(value, field.slice(name.length).split(".").slice(1), "exact")
}

/** A reader for each row, or undefined if the document is not such a result. */
export const rowsOf = (document: Json.Json): Array<FieldReader> | undefined => {
  if (!Json.isObject(document) || document.column_sources === undefined || !Json.isList(document.rows)) return undefined
  const sources = Option.getOrElse(Schema.decodeUnknownOption(ColumnSources)(document.column_sources), () => ({}))
  return document.rows
    .filter(Json.isObject)
    .map(
      (row) => (field) =>
        Object.entries<ColumnSource>(sources).flatMap(([name, source]) =>
          [...new Set([field, field.replace(/^rows\./, "")])].flatMap((it) => read(source, row[name], it)),
        ),
    )
}
