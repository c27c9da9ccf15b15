import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { Event } from "../../../../domain/ledger/Event.ts"
import { Ledger } from "../../../../services/ledger/Ledger.ts"

/** What the ledger holds, or only its events of one type. */
export const events = (type?: string): Effect.Effect<Array<Event>, unknown, Ledger> =>
  Effect.flatMap(Ledger, (ledger) => Stream.runCollect(ledger.events())).pipe(
    Effect.map((all) => Chunk.toArray(all).filter((event) => type === undefined || event.type === type)),
  )

export const eventTypes = Effect.map(events(), (all) => all.map((event) => event.type))

/** The payloads of the events of one type, decoded. */
export const payloads = <A, I>(type: string, schema: Schema.Schema<A, I>) =>
  Effect.flatMap(
    events(type),
    Effect.forEach((event) => Schema.decodeUnknown(schema)(event.payload)),
  )
