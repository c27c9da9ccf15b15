import * as Effect from "effect/Effect"
import Pg from "pg"
import * as Json from "../../../domain/shared/Json.ts"

export interface Statement {
  readonly text: string
  readonly values?: ReadonlyArray<unknown>
  readonly maxRows: number
  readonly maxBytes: number
  /** Whether to read on past the limits, keeping nothing more. A write has to reach its end. */
  readonly finish?: boolean
}

export interface Rows {
  readonly columns: ReadonlyArray<string>
  /** The table and column that each column is read from. Both are 0 for one that is computed. */
  readonly origins: ReadonlyArray<Pick<Pg.FieldDef, "tableID" | "columnID">>
  readonly rows: ReadonlyArray<ReadonlyArray<Json.Json>>
  readonly truncated: boolean
  /** The server's count of the rows. There is none if reading stopped before the end. */
  readonly count: number | undefined
}

/** For a row's framing, and for whatever else arrives with it. */
const SLACK_BYTES = 256 * 1024

/** bool, int2, int4, oid, json and jsonb; then arrays of bool, int2, int4, text, varchar, uuid, json and jsonb. */
const PARSED = new Set([16, 21, 23, 26, 114, 3802, 1000, 1005, 1007, 1009, 1015, 2951, 199, 3807])
const FLOATS = new Set([700, 701])

/** What JSON cannot hold exactly stays as Postgres wrote it: bigint, numeric, dates, bytea, NaN. */
const parserOf = (type: number): ((text: string) => unknown) => {
  if (FLOATS.has(type)) return (text) => (Number.isFinite(Number(text)) ? Number(text) : text)
  if (!PARSED.has(type)) return (text) => text
  const parse: (text: string) => unknown = Pg.types.getTypeParser(type)
  return (text) => {
    const value = parse(text)
    return Json.isDeeperThan(value, Json.MAX_DEPTH / 2) ? text : value
  }
}

/** Runs one statement, and takes its rows as they arrive. */
export const read = (
  client: Pg.Client,
  { text, values = [], maxRows, maxBytes, finish = false }: Statement,
): Effect.Effect<Rows, unknown> =>
  Effect.async((resume) => {
    const { stream } = client.connection
    const rows: Array<ReadonlyArray<Json.Json>> = []
    let columns: ReadonlyArray<string> = []
    let origins: Rows["origins"] = []
    let bytes = 0
    let truncated = false
    let sinceLastRow = 0

    const end = (result: Effect.Effect<Rows, unknown>): void => {
      stream.off("data", weigh)
      resume(result)
    }
    const leave = (result: Effect.Effect<Rows, unknown>): void => {
      stream.destroy()
      end(result)
    }
    // The driver holds a whole row before it parses it, so one huge value has to be stopped on the wire.
    const weigh = (chunk: Buffer): void => {
      sinceLastRow += chunk.length
      if (sinceLastRow <= maxBytes + SLACK_BYTES) return
      const isPartial = !finish && rows.length > 0
      leave(
        isPartial
          ? Effect.succeed({ columns, origins, rows, truncated: true, count: undefined })
          : Effect.fail(`a row is larger than ${maxBytes} bytes`),
      )
    }

    // In the extended protocol the server itself refuses a second statement.
    const config = {
      text,
      values: [...values],
      rowMode: "array",
      queryMode: "extended",
      types: { getTypeParser: parserOf },
    }
    const query = new Pg.Query<Array<Json.Json>>(config)
    query.on("row", (row, result) => {
      sinceLastRow = 0
      if (rows.length === 0) {
        columns = result?.fields.map(({ name }) => name) ?? []
        origins = result?.fields ?? []
      }
      // Each row of a result repeats the names of the columns.
      if (!truncated) bytes += Buffer.byteLength(JSON.stringify([columns, row]))
      truncated ||= rows.length === maxRows || bytes > maxBytes
      if (!truncated) rows.push(row)
      else if (!finish && bytes > maxBytes)
        leave(Effect.succeed({ columns, origins, rows, truncated, count: undefined }))
    })
    query.on("error", (error) => end(Effect.fail(error)))
    query.on("end", ({ fields, rowCount }) =>
      end(Effect.succeed({ columns: fields.map(({ name }) => name), origins, rows, truncated, count: rowCount ?? 0 })),
    )
    stream.on("data", weigh)
    client.query(query)
  })
