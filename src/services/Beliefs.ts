import type { Fragment } from "@effect/sql/Statement"
import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import type { NotFound, StoreError } from "../domain/Errors.ts"
import { byPrefix } from "../domain/Ids.ts"
import { Belief, knownAt } from "../domain/memory/Belief.ts"
import { CONFIDENT, type Selection } from "../domain/memory/ContextPolicy.ts"
import { Link } from "../domain/memory/Link.ts"
import { topicOf } from "../domain/memory/Topic.ts"
import * as Words from "../domain/memory/Words.ts"
import * as BeliefIndex from "./BeliefIndex.ts"
import { rows, Store } from "./Store.ts"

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
    readonly link: (links: ReadonlyArray<Linked>, observation?: string) => Done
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

const recordRows = rows(Schema.Struct({ record: Schema.parseJson(Belief) }))
const linkRows = rows(Schema.Struct({ belief: Schema.String, link: Schema.parseJson(Link) }))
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
  record: JSON.stringify(belief),
})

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

  const records = <E>(query: Effect.Effect<unknown, E>) =>
    read(Effect.map(recordRows(query), (found) => found.map(({ record }) => record)))
  const where = (clause: Fragment): Found => records(sql`SELECT record FROM beliefs WHERE ${clause}`)

  const inBatches = <A, B, E>(items: ReadonlyArray<A>, run: (batch: Array<A>) => Effect.Effect<ReadonlyArray<B>, E>) =>
    Effect.map(Effect.forEach(Arr.chunksOf(items, BATCH), run), Arr.flatten)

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
    }
    for (const { seq } of yield* seqRows(sql`INSERT INTO beliefs ${sql.insert(row)} RETURNING seq`)) {
      if (isSearchable(belief)) yield* index.addWords(seq, Words.searchText(belief.statement))
      if (identity !== undefined && identity.passages.length > 0) yield* index.addPassages(seq, identity.passages)
    }
  })

  const update = Effect.fnUntraced(function* (before: Belief, after: Belief) {
    const changed = yield* seqRows(
      sql`UPDATE beliefs SET ${sql.update(columns(after))} WHERE id = ${after.id} RETURNING seq`,
    )
    if (isSearchable(before) === isSearchable(after)) return
    for (const { seq } of changed) {
      yield* isSearchable(after)
        ? index.addWords(seq, Words.searchText(after.statement))
        : sql`DELETE FROM belief_words WHERE rowid = CAST(${seq} AS INTEGER)`
    }
  })

  const isId = (text: string): boolean => /^[0-9a-f]+$/.test(text)

  return Beliefs.of({
    insert: (belief, identity) => write(insert(belief, identity)),
    update: (before, after) => write(update(before, after)),
    get: (ids) => inBatches([...new Set(ids)].filter(isId), (batch) => where(sql`${sql.in("id", batch)} ORDER BY seq`)),
    find: (project, id) =>
      Effect.flatMap(
        isId(id)
          ? where(sql`id BETWEEN ${id} AND ${id.padEnd(40, "f")} AND project = ${project} LIMIT 2`)
          : Effect.succeed([]),
        (found) => byPrefix("belief in this project", id, found),
      ),
    list: (selection, limit = 2 ** 31 - 1) =>
      Effect.map(where(sql`${fitting(selection)} ORDER BY seq DESC LIMIT ${limit}`), Arr.reverse),
    identified: (fingerprint) =>
      Effect.map(where(sql`fingerprint = ${fingerprint} ORDER BY seq DESC LIMIT 1`), ([newest]) => newest),
    onTopic: (topic, selection, limit) =>
      where(sql`topic = ${topic} AND ${fitting(selection)} ORDER BY truth_status, seq DESC LIMIT ${limit}`),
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
            LIMIT ${limit}`),
    link: (links, observation) =>
      Effect.asVoid(
        inBatches(
          links.map(({ belief, link }) => ({
            belief,
            role: link.role,
            observation: observation ?? null,
            session: link.role === "source" ? link.session : null,
            link: JSON.stringify(link),
          })),
          (batch) => write(sql`INSERT INTO belief_links ${sql.insert(batch)}`),
        ),
      ),
    links: (ids, roles) =>
      inBatches(ids, (batch) =>
        read(
          linkRows(
            sql`SELECT DISTINCT belief, link FROM belief_links WHERE ${sql.in("belief", batch)} AND ${sql.in("role", roles)}`,
          ),
        ),
      ),
    sources: (project, session) =>
      read(
        linkRows(sql`
          SELECT DISTINCT belief, link FROM belief_links JOIN beliefs ON id = belief
          WHERE role = 'source' AND project = ${project} ${session === undefined ? sql`` : sql`AND session = ${session}`}`),
      ),
    observedIn: (observation) =>
      where(sql`id IN (SELECT belief FROM belief_links WHERE observation = ${observation}) ORDER BY seq`),
  })
})

export const layer: Layer.Layer<Beliefs, never, Store> = Layer.effect(Beliefs, make)
