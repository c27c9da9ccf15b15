import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const memory: Migration = {
  id: 4,
  name: "memory",
  up: Effect.fnUntraced(function* (sql) {
    const serial = sql.onDialectOrElse({ pg: () => "INTEGER GENERATED ALWAYS AS IDENTITY", orElse: () => "INTEGER" })
    // `record` is the belief, as JSON. The other columns repeat what queries choose by.
    yield* sql`CREATE TABLE beliefs (
      seq ${sql.literal(serial)} PRIMARY KEY, id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, kind TEXT NOT NULL,
      fingerprint TEXT, topic TEXT, truth_status TEXT NOT NULL, retrieval_status TEXT NOT NULL,
      security_status TEXT NOT NULL, freshness_status TEXT NOT NULL, sensitivity TEXT NOT NULL,
      confidence DOUBLE PRECISION NOT NULL, known_at TEXT NOT NULL, record TEXT NOT NULL)`
    yield* sql`CREATE INDEX beliefs_by_fingerprint ON beliefs (fingerprint, seq) WHERE fingerprint IS NOT NULL`
    yield* sql`CREATE INDEX beliefs_by_topic ON beliefs (topic, truth_status, seq DESC) WHERE topic IS NOT NULL`
    // Each time that a belief was met, and each thing that has rested on it.
    yield* sql`CREATE TABLE belief_links (
      belief TEXT NOT NULL, role TEXT NOT NULL, observation TEXT, session TEXT, link TEXT NOT NULL)`
    yield* sql`CREATE INDEX belief_links_by_belief ON belief_links (belief, role)`
    yield* sql`CREATE INDEX belief_links_by_observation ON belief_links (observation) WHERE observation IS NOT NULL`
    yield* sql`CREATE INDEX belief_links_by_session ON belief_links (session) WHERE session IS NOT NULL`
    yield* sql.onDialectOrElse({
      pg: () =>
        Effect.all([
          // English stems with no stop words, since any word may be part of an address.
          sql`CREATE TEXT SEARCH DICTIONARY belief_stems (TEMPLATE = snowball, LANGUAGE = english)`,
          sql`CREATE TEXT SEARCH CONFIGURATION belief_text (COPY = simple)`,
          sql`ALTER TEXT SEARCH CONFIGURATION belief_text ALTER MAPPING FOR asciiword WITH belief_stems`,
          sql`CREATE TABLE belief_words (rowid INTEGER PRIMARY KEY, terms TSVECTOR NOT NULL)`,
          sql`CREATE INDEX belief_words_by_term ON belief_words USING GIN (terms) WITH (fastupdate = off)`,
          sql`CREATE TABLE belief_passages (rowid INTEGER PRIMARY KEY, terms TSVECTOR NOT NULL)`,
          sql`CREATE INDEX belief_passages_by_term ON belief_passages USING GIN (terms) WITH (gin_pending_list_limit = 256)`,
        ]),
      orElse: () =>
        Effect.all([
          sql`CREATE VIRTUAL TABLE belief_words USING fts5(terms, content = '', contentless_delete = 1, tokenize = 'porter ascii')`,
          sql`CREATE VIRTUAL TABLE belief_passages USING fts5(terms, content = '', detail = none, columnsize = 0, tokenize = 'ascii')`,
        ]),
    })
  }),
}
