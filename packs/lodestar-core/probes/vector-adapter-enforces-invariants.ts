import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { Kernel } from "effect-lodestar"
import { failsWith, Probe, TEST_DATABASE } from "effect-lodestar/probe"
import * as Vector from "effect-lodestar/vector"
import { rigged } from "../../support/remote/adapters.ts"
import { chunkDatabase } from "../../support/remote/chunks.ts"
import { runUngated, withHandler } from "../../support/toolSaboteurs.ts"

const adapter = rigged(Vector.Vector, Vector.layer)

export default Probe.make({
  name: "vector-adapter-enforces-invariants",
  requires: [TEST_DATABASE],
  run: Effect.gen(function* () {
    const url = yield* chunkDatabase([
      ["salaries", "private", "not for the agent", "[1,0,0]"],
      ["near", "docs", "short", "[1,0.1,0]"],
      ["long", "docs", "x".repeat(5000), "[1,0.5,0]"],
      ["far", "docs", "far", "[0,1,0]"],
      ["blank", "docs", "no embedding", null],
    ])
    const { query } = yield* adapter.build({
      url: Redacted.make(url),
      table: "chunks",
      namespace_column: "namespace",
      namespaces: ["docs", "wiki"],
      dimensions: 3,
      max_top_k: 2,
      max_chunk_chars: 10,
    })
    const embedding = [1, 0, 0]

    const { matches, truncated } = yield* Kernel.call(query, { embedding, namespace: "docs", top_k: 100 })
    assert.deepEqual(
      matches.map(({ id, content, content_truncated }) => [id, content, content_truncated]),
      [
        ["near", "short", false],
        ["long", "x".repeat(10), true],
      ],
    )
    assert.equal(truncated, true)

    for (const input of [
      { embedding, namespace: "private" },
      { embedding, namespace: "docs' OR '1'='1" },
      { embedding, namespace: "docs", table: "pg_authid" },
      { embedding },
      { embedding: [1, 0], namespace: "docs" },
    ]) {
      yield* failsWith("InvalidInput", Kernel.call(query, input))
    }
  }),
  saboteurs: [
    adapter.saboteur("the namespace is checked, and then left out of the search", (real, rebuild) =>
      Effect.map(
        rebuild(({ namespace_column, namespaces, ...options }) => options),
        (unfiltered) => ({
          query: withHandler(real.query, ({ namespace, ...input }, invocation) =>
            runUngated(unfiltered.query, input, invocation),
          ),
        }),
      ),
    ),
    adapter.loosened("the chunk that shows there are more is returned too", (options) => ({
      ...options,
      max_top_k: 3,
    })),
    adapter.loosened("a chunk is cut one character late", (options) => ({ ...options, max_chunk_chars: 11 })),
  ],
})
