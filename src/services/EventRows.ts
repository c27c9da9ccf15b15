import type { Fragment } from "@effect/sql/Statement"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Blobs from "../domain/Blobs.ts"
import type { StoreError } from "../domain/Errors.ts"
import { Event } from "../domain/Event.ts"
import { Json } from "../domain/Json.ts"
import { rows, Store } from "./Store.ts"

/** Text that no longer parses reads as null, so that verification can name the event that was edited. */
const Lenient = <A, I>(schema: Schema.Schema<A, I>, fallback: A): Schema.Schema<A, string> =>
  Schema.parseJson(schema).annotations({ decodingFallback: () => Effect.succeed(fallback) })

const eventRows = rows(
  Schema.Struct({
    ...Event.fields,
    payload: Lenient(Json, null),
    blobs: Lenient(Schema.Record({ key: Schema.String, value: Schema.String }), {}),
  }),
)
const blobRows = rows(Schema.Struct({ hash: Schema.String, content: Lenient(Json, null) }))

/** How events lie in the database. A clause may use the columns `session`, `seq`, `type`, `subject` and `at`. */
export const make = Effect.gen(function* () {
  const { sql, read } = yield* Store

  const select = (clause: Fragment): Effect.Effect<ReadonlyArray<Event>, StoreError> =>
    read(
      Effect.flatMap(
        eventRows(sql`SELECT * FROM events ${clause}`),
        Effect.forEach(
          Effect.fnUntraced(function* ({ blobs, ...event }) {
            const contents = new Map<string, Json>()
            for (const hash of new Set(Object.values(blobs))) {
              const [blob] = yield* blobRows(sql`SELECT hash, content FROM blobs WHERE hash = ${hash}`)
              contents.set(hash, blob?.content ?? null)
            }
            return contents.size === 0 ? event : { ...event, payload: Blobs.join(event.payload, blobs, contents) }
          }),
        ),
      ),
    )

  return { select }
})
