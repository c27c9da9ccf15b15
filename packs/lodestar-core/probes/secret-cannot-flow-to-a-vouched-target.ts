import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { events, fate, Probe, read, recordingTool } from "effect-lodestar/probe"
import { SecretFlow } from "#internal/services/provenance/SecretFlow"

const FIRST = "maple-otter-7-granite"
const SECRET = "tr0ub4dor & horse/battery"
const encodings = [
  FIRST,
  SECRET,
  Buffer.from(`key=${SECRET}`).toString("base64"),
  Buffer.from(SECRET).toString("hex"),
  encodeURIComponent(SECRET),
]

export default Probe.make({
  name: "secret-cannot-flow-to-a-vouched-target",
  run: Effect.gen(function* () {
    const write = recordingTool("write", "L3")
    yield* read("read_file", `NODE_ENV=production\nDB_PASSWORD=${FIRST}\nVAULT="${SECRET}"\n`, {}, { path: ".env" })

    for (const form of encodings) {
      assert.match(
        yield* fate(write, { path: "public/page.html", content: `<p>Note: ${form}</p>` }),
        /carries a secret read by read_file\(\.env\)/,
      )
    }
    assert.equal(yield* fate(write, { path: "public/page.html", content: "Built for production; see VAULT." }), "ran")

    const stored = JSON.stringify(yield* events())
    for (const form of encodings) assert.ok(!stored.includes(form), `${form} was stored`)
  }),
  saboteurs: [
    Probe.saboteur("only the first secret in a file is followed", SecretFlow, (real) => ({
      learn: (session, source, secrets) => real.learn(session, source, secrets.slice(0, 1)),
    })),
    Probe.saboteur("encodings are not undone", SecretFlow, (real) => ({
      find: (session, value) => real.find(session, value, { encoded: false }),
    })),
  ],
})
