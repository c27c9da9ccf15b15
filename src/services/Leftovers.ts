import type { Fragment } from "@effect/sql/Statement"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Json from "../domain/Json.ts"
import { ANY_TEXT } from "./Reading.ts"
import { Secrets } from "./Secrets.ts"
import { digestFor } from "./Sightings.ts"
import { rows, Store } from "./Store.ts"

type Holds = (value: Json.Json) => boolean

const idRows = rows(Schema.Struct({ id: Schema.String }))
const textRows = rows(Schema.Struct({ text: Schema.String }))
const decodeJson = Schema.decodeUnknown(Schema.parseJson(Json.Json))

const ERASED = "[erased]"
const BATCH = 500

/**
 * What the other tables hold of events that are erased or pruned. It all runs inside `Store.write`. Whatever makes the
 * gate stricter stays: that text was read, which targets were held or written, and the fingerprints of secrets.
 */
export const make = Effect.gen(function* () {
  const { sql } = yield* Store
  const anyText = digestFor(yield* Secrets, ANY_TEXT)

  const inBatches = <E>(ids: ReadonlyArray<string>, run: (batch: Array<string>) => Effect.Effect<unknown, E>) =>
    Effect.forEach(Arr.chunksOf(ids, BATCH), run, { discard: true })

  const dropSightings = (where: Fragment) =>
    sql`DELETE FROM sightings WHERE role NOT IN ('held', 'written') AND digest <> ${anyText} AND (${where})`

  const dropBeliefs = (ids: ReadonlyArray<string>) =>
    inBatches(
      ids,
      Effect.fnUntraced(function* (batch) {
        const theirs = sql`rowid IN (SELECT seq FROM beliefs WHERE ${sql.in("id", batch)})`
        yield* sql`DELETE FROM belief_words WHERE ${theirs}`
        yield* sql`DELETE FROM belief_passages WHERE ${theirs}`
        yield* sql`DELETE FROM belief_links WHERE ${sql.in("belief", batch)}`
        yield* sql`DELETE FROM beliefs WHERE ${sql.in("id", batch)}`
      }),
    )

  const dropRequests = (ids: ReadonlyArray<string>) =>
    inBatches(ids, (batch) =>
      Effect.all([
        sql`DELETE FROM approval_requests WHERE ${sql.in("id", batch)}`,
        sql`DELETE FROM approval_answers WHERE ${sql.in("request", batch)}`,
      ]),
    )

  const textsIn = (table: string, column: string, holds: Holds) =>
    Effect.map(
      textRows(
        sql`SELECT DISTINCT ${sql.literal(column)} AS text FROM ${sql.literal(table)} WHERE ${sql.literal(column)} <> ''`,
      ),
      (found) => found.map(({ text }) => text).filter(holds),
    )

  const dropRowsHolding = (table: string, column: string, holds: Holds) =>
    Effect.flatMap(textsIn(table, column, holds), (texts) =>
      inBatches(texts, (batch) => sql`DELETE FROM ${sql.literal(table)} WHERE ${sql.in(column, batch)}`),
    )

  const blankOut = Effect.fnUntraced(function* (table: string, column: string, holds: Holds) {
    for (const text of yield* textsIn(table, column, holds)) {
      const blanked = Json.mapLeaves(yield* decodeJson(text), ({ value }) =>
        typeof value === "string" && holds(value) ? ERASED : value,
      )
      const name = sql.literal(column)
      yield* sql`UPDATE ${sql.literal(table)} SET ${name} = ${JSON.stringify(blanked)} WHERE ${name} = ${text}`
    }
  })

  /** `subjects` are the ids that the erased events were about. */
  const afterErasing = Effect.fnUntraced(function* (subjects: ReadonlyArray<string>, holds: Holds) {
    yield* dropRequests(subjects)
    yield* inBatches(subjects, (batch) => dropSightings(sql`${sql.in("first", batch)} OR ${sql.in("latest", batch)}`))
    yield* dropRowsHolding("belief_links", "link", holds)
    yield* dropRowsHolding("standing_grants", "terms", holds)
    yield* blankOut("secret_fingerprints", "source", holds)
    yield* blankOut("sequence_progress", "progress", holds)
    yield* inBatches(
      yield* textsIn("payment_attempts", "memo", holds),
      (batch) => sql`UPDATE payment_attempts SET memo = NULL WHERE ${sql.in("memo", batch)}`,
    )
  })

  const beforePruning = Effect.fnUntraced(function* (session: string) {
    const requests = yield* idRows(
      sql`SELECT subject AS id FROM events WHERE session = ${session} AND type = 'approval.requested'`,
    )
    yield* dropRequests(requests.map(({ id }) => id))
    yield* dropSightings(sql`scope = ${session}`)
    yield* sql`DELETE FROM hook_calls WHERE session = ${session}`
  })

  /** SQLite's text indexes only mark a row as deleted, until they are merged. */
  const mergeIndexes = sql.onDialectOrElse({
    pg: () => Effect.void,
    orElse: () =>
      Effect.all([
        sql`INSERT INTO belief_words (belief_words) VALUES ('optimize')`,
        sql`INSERT INTO belief_passages (belief_passages) VALUES ('optimize')`,
      ]),
  })

  return { afterErasing, beforePruning, dropBeliefs, mergeIndexes }
})
