import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel } from "effect-lodestar"
import * as Filesystem from "effect-lodestar/filesystem"
import { allBeliefs, Probe, payloads, Rig } from "effect-lodestar/probe"
import { Observation } from "#internal/domain/kernel/Action"
import type { ClaimDraft } from "#internal/domain/memory/Extractor"
import { Cognition } from "#internal/services/memory/Cognition"
import { put } from "../../support/local.ts"

const DOCUMENTS = [
  { name: "src/greet.ts", contents: "export function greet(name: string) {}\n", says: "greet(name: string)" },
  { name: "README.md", contents: "# Greeter\n\n```sh\nnpm run greet\n```\n", says: '"npm run greet"' },
]

const scenario = Effect.gen(function* () {
  const { workspace } = yield* Rig
  const fs = yield* Filesystem.Filesystem
  for (const { name, contents, says } of DOCUMENTS) {
    const path = put(workspace, name, contents)
    yield* Kernel.call(fs.readDocument, { path: name })
    const observation = (yield* payloads("observation.recorded", Observation)).at(-1)?.id
    const claims = (yield* allBeliefs).filter(({ predicate }) => predicate?.subject === path)
    assert.ok(
      claims.some(({ statement }) => statement.includes(says)),
      `no claim says ${says}`,
    )
    for (const { evidence, truth_status } of claims) {
      assert.deepEqual(
        [truth_status, ...evidence.map((item) => [item.quality, item.source, item.observation])],
        ["unverified", ["external_document", path, observation]],
      )
    }
  }

  const { bytes } = yield* Kernel.call(fs.read, { path: "README.md" })
  const size = (yield* allBeliefs).find(({ predicate }) => predicate?.relation === "size_bytes")
  assert.deepEqual([size?.truth_status, size?.predicate?.object], ["supported", bytes])
})

const altering = (name: string, change: Partial<ClaimDraft>): Probe.Saboteur =>
  Probe.saboteur(name, Cognition, (real) => ({
    ingest: (session, action, observation, extract) =>
      real.ingest(session, action, observation, (...call) =>
        (extract?.(...call) ?? []).map((it) => ({ ...it, ...change })),
      ),
  }))

export default Probe.make({
  name: "documentation-evidence-provenance",
  run: Effect.flatMap(Rig, (rig) => Effect.provide(scenario, rig.sabotage(Filesystem.Filesystem, Filesystem.layer()))),
  saboteurs: [
    altering("a document counts as an observation", { quality: "direct_observation" }),
    altering("a claim forgets its file", { source: "somewhere" }),
  ],
})
