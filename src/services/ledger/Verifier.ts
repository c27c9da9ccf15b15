/**
 * The one verifier of a store. It checks the hash chains against a checkpoint, and the derived tables against the
 * chains. `log verify`, `doctor` and every view call it, and `log rebuild` writes the rows that it expected.
 */

import * as Arr from "effect/Array"
import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { Checkpoint } from "../../domain/ledger/Checkpoint.ts"
import type { Event } from "../../domain/ledger/Event.ts"
import type { Row } from "../../domain/ledger/Projections.ts"
import { LogBroken, type Verified, verify } from "../../domain/ledger/Verification.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { canonical } from "../../domain/shared/Json.ts"
import type { DerivedTable, Group } from "./DerivedTable.ts"
import * as DerivedTables from "./DerivedTables.ts"
import type { Loaded } from "./EventRows.ts"
import { Ledger } from "./Ledger.ts"
import { atMost, rows } from "./Rows.ts"
import { Store } from "./Store.ts"

/** A group of rows that the ledger contradicts. `rows` are the right ones. */
interface Difference extends Group {
  readonly table: DerivedTable
  readonly problem: string
}

export type OnPage = (page: Loaded) => Effect.Effect<void, StoreError>

const REBUILD = "Run `lodestar log rebuild` to restore it from the ledger"

const BATCH = 200

// Any value is let through, so that one of the wrong type is a difference to mend and not an error.
const storedRows = rows(Schema.declare((row): row is Row => Predicate.isRecord(row)))
const keyRows = rows(Schema.Struct({ key: Schema.String }))

const isSameRow = (left: Row, right: Row): boolean => {
  const columns = Object.keys(left)
  return columns.length === Object.keys(right).length && columns.every((column) => left[column] === right[column])
}

const problemIn = (stored: ReadonlyArray<Row>, expected: ReadonlyArray<Row>): string | undefined => {
  if (stored.length !== expected.length) return stored.length < expected.length ? "was deleted" : "was added"
  const [[row], [wanted]] = [stored, expected]
  // Nearly every group is one row that is right, which this tells without serializing it.
  if (stored.length === 1 && row && wanted && isSameRow(row, wanted)) return undefined
  const [left, right] = [stored, expected].map((group) => group.map(canonical).sort().join())
  return left === right ? undefined : "was edited"
}

const faultOf = ({ table, key, problem }: Difference): LogBroken =>
  table.name === "sessions"
    ? new LogBroken({ session: key, seq: 0, problem: `its entry in the list of sessions ${problem}. ${REBUILD}` })
    : new LogBroken({ problem: `a row for ${table.noun} ${key} in the table ${table.name} ${problem}. ${REBUILD}` })

export const make = Effect.gen(function* () {
  const store = yield* Store
  const { sql, read, write, transaction } = store
  const ledger = yield* Ledger
  const newPass = Effect.provideService(DerivedTables.make, Store, store)

  /** Other processes go on writing, so the rows and their events are read as of one moment. */
  const inSnapshot = <A, E>(effect: Effect.Effect<A, E>) => {
    const begin = sql.onDialectOrElse({ pg: () => "BEGIN ISOLATION LEVEL REPEATABLE READ", orElse: () => "BEGIN" })
    const own = Effect.acquireUseRelease(
      sql`${sql.literal(begin)}`,
      () => effect,
      () => Effect.ignore(sql`ROLLBACK`),
    )
    return read(Effect.flatMap(Effect.exit(transaction), (inWrite) => (Exit.isSuccess(inWrite) ? effect : own)))
  }

  const compare = Effect.fnUntraced(function* (table: DerivedTable, keys: ReadonlyArray<string>, page?: Loaded) {
    const [column] = table.columns
    const found = yield* storedRows(
      sql`SELECT ${sql.literal(table.columns.join())} FROM ${sql.literal(table.name)} WHERE ${sql.in(column, keys)}`,
    )
    const byKey = Arr.groupBy(found, (row) => `=${row[column]}`)
    const stored = keys.map((key) => ({ key, rows: byKey[`=${key}`] ?? [] }))
    return Arr.zip(stored, yield* table.expected(stored, page)).flatMap(([group, expected]): Array<Difference> => {
      const problem = problemIn(group.rows, expected)
      return problem === undefined ? [] : [{ table, key: group.key, rows: expected, problem }]
    })
  })

  const differences = (table: DerivedTable, keys: ReadonlyArray<string>) =>
    keys.length === 0 ? Effect.succeed([]) : inSnapshot(compare(table, keys))

  /** A page was read before the rows, and may since have been erased, so a difference is confirmed without it. */
  const differencesBehind = (table: DerivedTable, keys: ReadonlyArray<string>, page: Loaded) =>
    Effect.flatMap(inSnapshot(compare(table, keys, page)), (found) =>
      differences(
        table,
        found.map(({ key }) => key),
      ),
    )

  const keysIn = (table: DerivedTable, events: Iterable<Event>): Array<string> => [
    ...new Set(Array.from(events).flatMap((event) => table.keyOf(event) ?? [])),
  ]

  const withoutRows = Effect.fnUntraced(function* ({ name, columns: [column] }: DerivedTable, keys: Array<string>) {
    if (keys.length === 0) return keys
    const found = yield* read(
      keyRows(sql`SELECT ${sql(column)} AS key FROM ${sql(name)} WHERE ${sql.in(column, keys)}`),
    )
    const present = new Set(found.map(({ key }) => key))
    return keys.filter((key) => !present.has(key))
  })

  const storedKeys = ({ name, columns: [column] }: DerivedTable): Stream.Stream<Array<string>, StoreError> =>
    Stream.paginateEffect(sql`>= ''`, (after) =>
      read(
        keyRows(sql`SELECT DISTINCT ${sql(column)} AS key FROM ${sql(name)} WHERE ${sql(column)} ${after}
          ORDER BY key ${atMost(BATCH)}`),
      ).pipe(
        Effect.map((page) => [
          page.map(({ key }) => key),
          Option.map(Option.fromNullable(page[BATCH - 1]), ({ key }) => sql`> ${key}`),
        ]),
      ),
    )

  /** Reads the ledger for rows that are missing, and then every row. It holds one page of either at a time. */
  const everything = Effect.fnUntraced(function* <A, E>(
    consume: (events: Stream.Stream<Event, StoreError>) => Effect.Effect<A, E>,
    handle: (table: DerivedTable, found: ReadonlyArray<Difference>) => Effect.Effect<void, StoreError>,
  ) {
    const { tables, unchecked } = yield* newPass
    const check = (table: DerivedTable, keys: ReadonlyArray<string>) =>
      Effect.flatMap(differences(table, keys), (found) => (found.length === 0 ? Effect.void : handle(table, found)))
    const checkPage = (page: Chunk.Chunk<Event>) =>
      Effect.forEach(tables, (table) =>
        Effect.flatMap(withoutRows(table, keysIn(table, page)), (keys) => check(table, keys)),
      )
    const result = yield* consume(Stream.mapChunksEffect(ledger.events(), (page) => Effect.as(checkPage(page), page)))
    for (const table of tables) yield* Stream.runForEach(storedKeys(table), (keys) => check(table, keys))
    return { result, unchecked }
  })

  /**
   * Checks the rows that some events bear on. A fault in a chain explains more, so it is reported first. `onPage` is
   * given only where the events are one session's chain, and `consume` verifies it.
   */
  const rowsBehind = Effect.fnUntraced(function* <A, E>(
    events: Stream.Stream<Event, StoreError>,
    consume: (events: Stream.Stream<Event, StoreError>) => Effect.Effect<A, E>,
    onPage?: OnPage,
  ) {
    const { tables, unchecked } = yield* newPass
    let first: Difference | undefined
    const checkPage = Effect.fnUntraced(function* (chunk: Chunk.Chunk<Event>) {
      const page = Chunk.toReadonlyArray(chunk)
      for (const table of tables) {
        for (const keys of Arr.chunksOf(keysIn(table, page), BATCH)) {
          first ??= (yield* onPage ? differencesBehind(table, keys, page) : differences(table, keys))[0]
        }
      }
      if (onPage) yield* onPage(page)
      return chunk
    })
    const result = yield* consume(Stream.mapChunksEffect(events, checkPage))
    return first === undefined ? { result, unchecked } : yield* faultOf(first)
  })

  const chains = (checkpoint: Checkpoint) => (events: Stream.Stream<Event, StoreError>) =>
    verify(checkpoint, events, { allowUnsigned: true })

  const counted = ({ result, unchecked }: { result: Verified; unchecked: ReadonlySet<string> }): Verified => ({
    ...result,
    ...(unchecked.size > 0 && { unchecked_beliefs: unchecked.size }),
  })

  const replace = Effect.fnUntraced(function* ({ table, key, rows: expected }: Difference) {
    if (table.replace !== undefined) return yield* table.replace({ key, rows: expected })
    yield* sql`DELETE FROM ${sql(table.name)} WHERE ${sql(table.columns[0])} = ${key}`
    for (const row of expected) yield* sql`INSERT INTO ${sql(table.name)} ${sql.insert(row)}`
  })

  return {
    all: Effect.fnUntraced(function* (checkpoint: Checkpoint) {
      let first: Difference | undefined
      const found = yield* everything(chains(checkpoint), (_, [difference]) =>
        Effect.sync(() => {
          first ??= difference
        }),
      )
      return first === undefined ? counted(found) : yield* faultOf(first)
    }),
    /** One session's chain, and the rows that its events bear on. */
    session: (
      checkpoint: Checkpoint,
      session: string,
      onPage: OnPage = () => Effect.void,
    ): Effect.Effect<Verified, LogBroken | StoreError> => {
      const heads = checkpoint.heads.filter((head) => head.session === session)
      return Effect.map(rowsBehind(ledger.events(session), chains({ ...checkpoint, heads }), onPage), counted)
    },
    /** Only the rows that these events bear on. */
    rows: (events: ReadonlyArray<Event>): Effect.Effect<void, LogBroken | StoreError> =>
      Effect.asVoid(rowsBehind(Stream.fromChunk(Chunk.fromIterable(events)), Stream.runDrain)),
    /** Fails, and changes nothing, unless the chains verify. `note` runs in the transaction that mends those rows. */
    rebuild: (
      checkpoint: Checkpoint,
      note: (
        table: string,
        mended: ReadonlyArray<{ readonly id: string; readonly problem: string }>,
      ) => Effect.Effect<void, StoreError>,
    ): Effect.Effect<void, LogBroken | StoreError> => {
      // They are compared again under the lock, which is held for one batch at a time so that agents can go on.
      const mend = Effect.fnUntraced(function* (table: DerivedTable, found: ReadonlyArray<Difference>) {
        const still = yield* compare(
          table,
          found.map(({ key }) => key),
        )
        yield* Effect.forEach(still, replace)
        if (still.length > 0)
          yield* note(
            table.name,
            still.map(({ key, problem }) => ({ id: key, problem })),
          )
      })
      const mendAll = everything(Stream.runDrain, (...args) => write(mend(...args), { durable: true }))
      return Effect.asVoid(Effect.zipRight(chains(checkpoint)(ledger.events()), mendAll))
    },
  }
})
