import * as Effect from "effect/Effect"
import { Probe, query, scratchDatabase } from "effect-lodestar/probe"

export type Chunk = readonly [id: string | null, namespace: string, content: string, embedding: string | null]

/** The URL of a scratch database whose table `chunks` holds these, with embeddings of three dimensions. */
export const chunkDatabase = Effect.fnUntraced(function* (chunks: ReadonlyArray<Chunk>) {
  const url = yield* scratchDatabase
  const available = yield* query(url, "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'")
  if (available.length === 0) return yield* Probe.skip("it needs pgvector on the test database's server")
  yield* query(url, "CREATE EXTENSION vector")
  yield* query(url, "CREATE TABLE chunks (id text, namespace text, content text, embedding vector(3), metadata jsonb)")
  for (const chunk of chunks) yield* query(url, "INSERT INTO chunks VALUES ($1, $2, $3, $4)", [...chunk])
  return url
})
