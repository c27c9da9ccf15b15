import type { SqlError } from "@effect/sql/SqlError"
import type { Fragment } from "@effect/sql/Statement"
import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { Belief, knownAt } from "../../domain/memory/Belief.ts"
import { CONFIDENT, type Selection } from "../../domain/memory/ContextPolicy.ts"
import { firstMet, Link } from "../../domain/memory/Link.ts"
import { topicOf } from "../../domain/memory/Topic.ts"
import * as Words from "../../domain/memory/Words.ts"
import type { NotFound, StoreError } from "../../domain/shared/Errors.ts"
import { byPrefix } from "../../domain/shared/Ids.ts"
import { canonical } from "../../domain/shared/Json.ts"
import * as EventRows from "../ledger/EventRows.ts"
import { atMost, rows, startingWith } from "../ledger/Rows.ts"
import { Store } from "../ledger/Store.ts"
import * as BeliefIndex from "./BeliefIndex.ts"

type Found = Effect.Effect<ReadonlyArray<Belief>, StoreError>
type Done = Effect.Effect<void, StoreError>

/** How a belief is known when it is met again. */
export interface Identity {
  readonly fingerprint?: string
  /** Marks of the passages in its whole text, by which a note that repeats it is known. */
  readonly passages: ReadonlyArray<string>
}

export interface Linked {
  readonly belief: string
  readonly link: Link
}

/** The stored beliefs, unfiltered. It checks nothing, so only the firewall writes beliefs, and agents never read here. */
export class Beliefs extends Context.Tag("effect-lodestar/Beliefs")<
  Beliefs,
  {
    /** Until it changes, a belief is read from its `belief.adopted` event, which must be in the same transaction. */
    readonly insert: (belief: Belief, identity?: Identity) => Done
    readonly update: (before: Belief, after: Belief) => Done
    /** As they stand now. Unknown ids are left out. */
    readonly get: (ids: ReadonlyArray<string>) => Found
    /** By id, or a unique prefix of one. */
    readonly find: (project: string, id: string) => Effect.Effect<Belief, NotFound | StoreError>
    /** Oldest first. With a limit, only the newest. */
    readonly list: (selection: Selection, limit?: number) => Found
    /** The newest belief with this fingerprint. */
    readonly identified: (fingerprint: string) => Effect.Effect<Belief | undefined, StoreError>
    /** Supported before unverified, then newest first. */
    readonly onTopic: (topic: string, selection: Selection, limit: number) => Found
    /** The best matches of those that fit any selection. Only notes and supported beliefs can be found. */
    readonly search: (query: string, selections: ReadonlyArray<Selection>, limit: number) => Found
    /** Those whose text has any of these passages, the least trusted first. */
    readonly sharing: (project: string, passages: ReadonlyArray<string>, limit: number) => Found
    /** A link that only repeats what one of the `adopted` beliefs says of itself is stored without its text. */
    readonly link: (links: ReadonlyArray<Linked>, observation?: string, adopted?: ReadonlyArray<Belief>) => Done
    readonly links: (
      ids: ReadonlyArray<string>,
      roles: ReadonlyArray<Link["role"]>,
    ) => Effect.Effect<ReadonlyArray<Linked>, StoreError>
    /** Every place where a belief of this project was met, or only those in one session. */
    readonly sources: (project: string, session?: string) => Effect.Effect<ReadonlyArray<Linked>, StoreError>
    /** The beliefs that one result stated or recalled. */
    readonly observedIn: (observation: string) => Found
  }
>() {}

/** An empty `record` or `link` is not stored twice: it follows from the adoption. */
const OrImplied = <A, I>(schema: Schema.Schema<A, I>) => Schema.Union(Schema.Literal(""), Schema.parseJson(schema))
const recordRows = rows(Schema.Struct({ id: Schema.String, record: OrImplied(Belief) }))
const linkRows = rows(Schema.Struct({ belief: Schema.String, link: OrImplied(Link) }))
const decodeBelief = Schema.decodeUnknown(Belief)
const seqRows = rows(Schema.Struct({ seq: Schema.Int }))

/** Both databases limit the parameters of a statement, and the terms of a search. */
const BATCH = 500

/** Unreviewed text stays out of the index, where it could neither be found nor skew the ranking. */
const isSearchable = ({ truth_status, kind }: Belief): boolean =>
  truth_status === "supported" || (truth_status === "unverified" && kind === "note")

const columns = (belief: Belief) => ({
  truth_status: belief.truth_status,
  retrieval_status: belief.retrieval_status,
  security_status: belief.security_status,
  freshness_status: belief.freshness_status,
  confidence: belief.confidence,
  known_at: knownAt(belief),
})

const isId = (text: string): boolean => /^[0-9a-f]+$/.test(text)

const LISTED = [
  "kind",
  "truth_status",
  "retrieval_status",
  "security_status",
  "freshness_status",
  "sensitivity",
] as const

const make = Effect.gen(function* () {
  const { sql, read, write } = yield* Store
  const index = BeliefIndex.make(sql)
  const events = yield* EventRows.make

  const fitting = (selection: Selection): Fragment => {
    const { project, known_since, known_before, confident } = selection
    return sql.and([
      sql`project = ${project}`,
      ...LISTED.flatMap((column) => (selection[column] === undefined ? [] : [sql.in(column, selection[column])])),
      ...(known_since === undefined ? [] : [sql`known_at >= ${known_since}`]),
      ...(known_before === undefined ? [] : [sql`known_at < ${known_before}`]),
      ...(confident === undefined ? [] : [sql`confidence ${sql.literal(confident ? ">=" : "<")} ${CONFIDENT}`]),
    ])
  }

  const inBatches = <A, B, E>(items: ReadonlyArray<A>, run: (batch: Array<A>) => Effect.Effect<ReadonlyArray<B>, E>) =>
    Effect.map(Effect.forEach(Arr.chunksOf(items, BATCH), run), Arr.flatten)

  const records = Effect.fnUntraced(
    function* (query: Effect.Effect<unknown, SqlError>) {
      const found = yield* recordRows(query)
      const adoptions = yield* inBatches(
        found.flatMap(({ id, record }) => (record === "" ? [id] : [])),
        (batch) => events.select(sql`WHERE ${sql.in("subject", batch)} AND type = 'belief.adopted'`),
      )
      const adopted = new Map(adoptions.map(({ subject, payload }) => [subject, payload]))
      return yield* Effect.forEach(found, ({ id, record }) =>
        record === "" ? decodeBelief(adopted.get(id)) : Effect.succeed(record),
      )
    },
    (effect) => read(effect),
  )
  const where = (clause: Fragment): Found => records(sql`SELECT id, record FROM beliefs WHERE ${clause}`)
  const get = (ids: ReadonlyArray<string>): Found =>
    inBatches([...new Set(ids)].filter(isId), (batch) => where(sql`${sql.in("id", batch)} ORDER BY seq`))

  const linked = Effect.fnUntraced(function* (query: Effect.Effect<unknown, SqlError>) {
    const found = yield* read(linkRows(query))
    const implied = yield* get(found.flatMap(({ belief, link }) => (link === "" ? [belief] : [])))
    const places = new Map(implied.map((belief) => [belief.id, firstMet(belief)]))
    const whole = found.flatMap(({ belief, link }): Array<Linked> => {
      const known = link === "" ? places.get(belief) : link
      return known === undefined ? [] : [{ belief, link: known }]
    })
    return [...new Map(whole.map((it) => [canonical(it), it])).values()]
  })

  const insert = Effect.fnUntraced(function* (belief: Belief, identity?: Identity) {
    const { id, project, kind, sensitivity } = belief
    const topic = kind === "call" ? null : topicOf(project, belief)
    const row = {
      id,
      project,
      kind,
      sensitivity,
      topic,
      fingerprint: identity?.fingerprint ?? null,
      ...columns(belief),
      record: "",
    }
    for (const { seq } of yield* seqRows(sql`INSERT INTO beliefs ${sql.insert(row)} RETURNING seq`)) {
      if (isSearchable(belief)) yield* index.addWords(seq, Words.searchText(belief.statement))
      if (identity !== undefined && identity.passages.length > 0) yield* index.addPassages(seq, identity.passages)
    }
  })

  const update = Effect.fnUntraced(function* (before: Belief, after: Belief) {
    const changed = yield* seqRows(
      sql`UPDATE beliefs SET ${sql.update({ ...columns(after), record: JSON.stringify(after) })} WHERE id = ${after.id} RETURNING seq`,
    )
    if (isSearchable(before) === isSearchable(after)) return
    for (const { seq } of changed) {
      yield* isSearchable(after)
        ? index.addWords(seq, Words.searchText(after.statement))
        : sql`DELETE FROM belief_words WHERE rowid = CAST(${seq} AS INTEGER)`
    }
  })

  return Beliefs.of({
    insert: (belief, identity) => write(insert(belief, identity)),
    update: (before, after) => write(update(before, after)),
    get,
    find: (project, id) =>
      Effect.flatMap(
        isId(id) ? where(sql`id ${startingWith(sql, id)} AND project = ${project} LIMIT 2`) : Effect.succeed([]),
        (found) => byPrefix("belief in this project", id, found),
      ),
    list: (selection, limit = 2 ** 31 - 1) =>
      Effect.map(where(sql`${fitting(selection)} ORDER BY seq DESC ${atMost(limit)}`), Arr.reverse),
    identified: (fingerprint) =>
      Effect.map(where(sql`fingerprint = ${fingerprint} ORDER BY seq DESC LIMIT 1`), ([newest]) => newest),
    onTopic: (topic, selection, limit) =>
      where(sql`topic = ${topic} AND ${fitting(selection)} ORDER BY truth_status, seq DESC ${atMost(limit)}`),
    search: (query, selections, limit) => {
      const phrases = Words.phrases(query)
      return phrases.length === 0 || selections.length === 0
        ? Effect.succeed([])
        : records(index.ranked(phrases, sql.or(selections.map(fitting)), limit))
    },
    sharing: (project, passages, limit) =>
      passages.length === 0
        ? Effect.succeed([])
        : where(sql`seq IN (${sql.join(" UNION ", false)(Arr.chunksOf(passages, BATCH).map(index.withPassages))}) AND project = ${project}
            ORDER BY security_status = 'clean', truth_status = 'supported',
              kind = 'note' AND truth_status = 'unverified' AND retrieval_status = 'restricted', seq DESC
            ${atMost(limit)}`),
    link: (links, observation, adopted = []) => {
      const implied = new Map(adopted.map((belief) => [belief.id, canonical(firstMet(belief))]))
      const values = links.map(({ belief, link }) => ({
        belief,
        role: link.role,
        observation: observation ?? null,
        session: link.role === "source" ? link.session : null,
        link: implied.get(belief) === canonical(link) ? "" : JSON.stringify(link),
      }))
      return Effect.asVoid(inBatches(values, (batch) => write(sql`INSERT INTO belief_links ${sql.insert(batch)}`)))
    },
    links: (ids, roles) =>
      inBatches(ids, (batch) =>
        linked(
          sql`SELECT DISTINCT belief, link FROM belief_links WHERE ${sql.in("belief", batch)} AND ${sql.in("role", roles)}`,
        ),
      ),
    sources: (project, session) =>
      linked(sql`
        SELECT DISTINCT belief, link FROM belief_links JOIN beliefs ON id = belief
        WHERE role = 'source' AND project = ${project} ${session === undefined ? sql`` : sql`AND session = ${session}`}`),
    observedIn: (observation) =>
      where(sql`id IN (SELECT belief FROM belief_links WHERE observation = ${observation}) ORDER BY seq`),
  })
})

export const layer: Layer.Layer<Beliefs, never, Store> = Layer.effect(Beliefs, make)
