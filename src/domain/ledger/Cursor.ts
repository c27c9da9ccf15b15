import * as Schema from "effect/Schema"

/** The events of one session after `from_seq`, up to and including `to_seq`. */
const Range = Schema.Struct({
  session: Schema.String,
  from_seq: Schema.Int.pipe(Schema.greaterThanOrEqualTo(-1)),
  to_seq: Schema.Int,
}).pipe(Schema.filter(({ from_seq, to_seq }) => from_seq < to_seq || "the range is inverted or empty"))

/** What a pass over the ledger read. There is no order among sessions, so it is a range in each. */
export const Cursor = Schema.Array(Range)
export type Cursor = typeof Cursor.Type
