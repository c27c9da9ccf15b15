import Pg from "pg"
import type { VectorSettings } from "../../../domain/policy/settings/Remote.ts"

const OPERATORS = { cosine: "<=>", l2: "<->", ip: "<#>" }
const MAX_ID_CHARS = 256

/** From version 0.8, pgvector can search on through an index until enough rows have passed the filter. */
export const SCAN_ON = `SELECT set_config('hnsw.iterative_scan', 'strict_order', true) FROM pg_extension
  WHERE extname = 'vector' AND split_part(extversion, '.', 1)::int * 100 + split_part(extversion, '.', 2)::int >= 8`

/**
 * Selects id, content, distance, metadata, and whether metadata was left out. Its values are the embedding, the number of
 * rows, the characters of content, the characters of metadata and, where there is a column for it, the namespace.
 */
export const statement = (settings: typeof VectorSettings.Type, scan: "indexed" | "exact"): string => {
  const column = (name: string): string => `chunk.${Pg.escapeIdentifier(name)}`
  const id = `${column(settings.id_column)}::text`
  const embedding = column(settings.embedding_column)
  const distance = `(${embedding} ${OPERATORS[settings.metric]} $1)`
  const metadata =
    settings.metadata_column === undefined ? "NULL::jsonb" : `to_jsonb(${column(settings.metadata_column)})`
  const namespace = settings.namespace_column === undefined ? "" : `AND ${column(settings.namespace_column)} = $5`
  // No index serves an order by a sum, so the exact scan compares every row.
  return `SELECT ${id}, left(${column(settings.content_column)}::text, $3), ${distance},
      CASE WHEN length(${metadata}::text) <= $4 THEN ${metadata} END, ${metadata} IS NOT NULL AND length(${metadata}::text) > $4
    FROM ${settings.table.split(".").map(Pg.escapeIdentifier).join(".")} AS chunk
    WHERE ${embedding} IS NOT NULL AND length(${id}) <= ${MAX_ID_CHARS} ${namespace}
    ORDER BY ${distance}${scan === "exact" ? " + 0" : ""} LIMIT $2`
}
