import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { type Event, isIntact } from "../../domain/ledger/Event.ts"
import { Belief, knownAt } from "../../domain/memory/Belief.ts"
import * as History from "../../domain/memory/History.ts"
import { firstMet } from "../../domain/memory/Link.ts"
import { marksOf } from "../../domain/memory/Passages.ts"
import { topicOf } from "../../domain/memory/Topic.ts"
import * as Words from "../../domain/memory/Words.ts"
import { canonical } from "../../domain/shared/Json.ts"
import type { DerivedTable, Group } from "../ledger/DerivedTable.ts"
import * as EventRows from "../ledger/EventRows.ts"
import { rows } from "../ledger/Rows.ts"
import { Store } from "../ledger/Store.ts"
import * as BeliefIndex from "./BeliefIndex.ts"

/** How a belief is known when it is met again. */
export interface Identity {
  readonly fingerprint?: string
  /** Marks of the passages in its whole text, by which a note that repeats it is known. */
  readonly passages: ReadonlyArray<string>
}

/** `record` is the belief as JSON, or empty while it is still as it was adopted. */
export const StoredBelief = Schema.Struct({ id: Schema.String, project: Schema.String, record: Schema.String })
type StoredBelief = typeof StoredBelief.Type

const decodeRecord = Schema.decodeUnknownOption(Schema.parseJson(Belief))
const seqRows = rows(Schema.Struct({ seq: Schema.Int }))

/** Unreviewed text stays out of the index, where it could neither be found nor skew the ranking. */
const isSearchable = ({ truth_status, kind }: Belief): boolean =>
  truth_status === "supported" || (truth_status === "unverified" && kind === "note")

const changing = (belief: Belief) => ({
  truth_status: belief.truth_status,
  retrieval_status: belief.retrieval_status,
  security_status: belief.security_status,
  freshness_status: belief.freshness_status,
  confidence: belief.confidence,
  known_at: knownAt(belief),
})

const columns = (belief: Belief) => ({
  id: belief.id,
  project: belief.project,
  kind: belief.kind,
  sensitivity: belief.sensitivity,
  ...changing(belief),
})

const recordIn = ({ record, project }: StoredBelief): Belief | undefined =>
  record === "" ? undefined : Option.getOrUndefined(Option.map(decodeRecord(record), (it) => ({ ...it, project })))

/** How beliefs lie in the database. A row only helps to find a belief: what it says comes from the ledger. */
export const make = Effect.gen(function* () {
  const { sql } = yield* Store
  const events = yield* EventRows.make
  const index = BeliefIndex.make(sql)

  // It reads every pruned session's tombstone, so it is asked only about a row that the events do not explain.
  let lostInPruning: string | undefined
  const pruningLoss = Effect.gen(function* () {
    lostInPruning ??= History.lostUntil(
      yield* events.select(sql`WHERE (session, seq) IN (SELECT session, pruned_to FROM sessions WHERE pruned_to >= 0)`),
    )
    return lostInPruning
  })

  const standingOf = Effect.fnUntraced(function* (
    row: StoredBelief,
    about: ReadonlyArray<Event>,
    isSound: (event: Event) => boolean,
  ) {
    const stored = recordIn(row)
    const belief = History.replay(about, stored, isSound)
    if (stored === undefined || canonical(stored) === canonical(belief)) return { row, belief, isChecked: true }
    const lost = [History.lostUntil(about), yield* pruningLoss]
      .filter((at) => at !== undefined)
      .sort()
      .at(-1)
    if (lost === undefined || stored.id !== row.id) return { row, belief, isChecked: true }
    return { row, belief: History.replayAfterLoss(about, stored, lost), isChecked: false }
  })

  /**
   * `isChecked` is false where an earlier release removed events, so that the row had to be taken on trust. The caller
   * checks the hashes of `page`.
   */
  const standings = Effect.fnUntraced(function* (found: ReadonlyArray<StoredBelief>, page?: EventRows.Loaded) {
    const about = yield* events.bySubject(
      found.map(({ id }) => id),
      History.BELIEF_EVENTS,
      page,
    )
    const inPage = new Set(page)
    const isSound = (event: Event): boolean => inPage.has(event) || isIntact(event)
    return yield* Effect.forEach(found, (row) => standingOf(row, about(row.id), isSound))
  })

  const addWords = (seq: number, { statement }: Belief) => index.addWords(seq, Words.searchText(statement))
  const dropWords = (seq: number) => sql`DELETE FROM belief_words WHERE rowid = CAST(${seq} AS INTEGER)`

  const insert = Effect.fnUntraced(function* (belief: Belief, identity?: Identity) {
    const topic = belief.kind === "call" ? null : topicOf(belief.project, belief)
    const row = { ...columns(belief), topic, fingerprint: identity?.fingerprint ?? null, record: "" }
    for (const { seq } of yield* seqRows(sql`INSERT INTO beliefs ${sql.insert(row)} RETURNING seq`)) {
      if (isSearchable(belief)) yield* addWords(seq, belief)
      if (identity !== undefined && identity.passages.length > 0) yield* index.addPassages(seq, identity.passages)
    }
  })

  const update = Effect.fnUntraced(function* (before: Belief, after: Belief) {
    const changed = yield* seqRows(
      sql`UPDATE beliefs SET ${sql.update({ ...changing(after), record: JSON.stringify(after) })} WHERE id = ${after.id} RETURNING seq`,
    )
    if (isSearchable(before) === isSearchable(after)) return
    for (const { seq } of changed) yield* isSearchable(after) ? addWords(seq, after) : dropWords(seq)
  })

  /** SQLite gives a deleted row's number to the next one, which must not inherit its entries in the text indexes. */
  const dropStrayEntries = Effect.forEach(
    ["belief_words", "belief_passages"],
    (name) => sql`DELETE FROM ${sql(name)} WHERE rowid > (SELECT COALESCE(MAX(seq), 0) FROM beliefs)`,
  )

  const restore = Effect.fnUntraced(function* (belief: Belief) {
    yield* dropStrayEntries
    yield* insert(belief, { passages: belief.kind === "call" ? [] : marksOf(belief.project, belief.statement) })
    if ((yield* sql`SELECT 1 FROM belief_links WHERE belief = ${belief.id} LIMIT 1`).length > 0) return
    const link = { belief: belief.id, role: "source", session: belief.session, link: JSON.stringify(firstMet(belief)) }
    yield* sql`INSERT INTO belief_links ${sql.insert({ ...link, observation: belief.evidence[0]?.observation ?? null })}`
  })

  const replace = Effect.fnUntraced(function* ({ key: id, rows: [row] }: Group) {
    const stored = { id, project: String(row?.project), record: String(row?.record) }
    const belief = row && (yield* standings([stored]))[0]?.belief
    if (row === undefined || belief === undefined) {
      for (const { seq } of yield* seqRows(sql`DELETE FROM beliefs WHERE id = ${id} RETURNING seq`)) {
        yield* dropWords(seq)
        yield* sql`DELETE FROM belief_passages WHERE rowid = CAST(${seq} AS INTEGER)`
      }
      return
    }
    if ((yield* sql`SELECT 1 FROM beliefs WHERE id = ${id}`).length === 0) yield* restore(belief)
    for (const { seq } of yield* seqRows(sql`UPDATE beliefs SET ${sql.update(row)} WHERE id = ${id} RETURNING seq`)) {
      yield* dropWords(seq)
      if (isSearchable(belief)) yield* addWords(seq, belief)
    }
  })

  const table = (onUnchecked: (id: string) => void): DerivedTable => ({
    name: "beliefs",
    columns: [
      "id",
      ...["project", "kind", "sensitivity", "confidence", "known_at", "record"],
      ...["truth_status", "retrieval_status", "security_status", "freshness_status"],
    ],
    noun: "belief",
    keyOf: ({ type, subject }) => (History.BELIEF_EVENTS.includes(type) ? (subject ?? undefined) : undefined),
    expected: (groups, page) =>
      Effect.map(
        standings(
          groups.map(({ key, rows: [row] }) => ({
            id: key,
            project: `${row?.project}`,
            record: `${row?.record ?? ""}`,
          })),
          page,
        ),
        (found) =>
          found.map(({ row, belief, isChecked }) => {
            if (belief === undefined) return []
            if (!isChecked) onUnchecked(row.id)
            const isSame = row.record === "" ? belief.version === 0 : canonical(recordIn(row)) === canonical(belief)
            return [{ ...columns(belief), record: isSame ? row.record : JSON.stringify(belief) }]
          }),
      ),
    replace,
  })

  return { standings, insert, update, table }
})
