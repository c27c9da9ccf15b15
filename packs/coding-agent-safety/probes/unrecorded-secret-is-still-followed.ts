import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { events, Probe, Rig } from "effect-lodestar/probe"
import { SecretFlow } from "#internal/services/provenance/SecretFlow"
import { unarmed } from "../../support/arbitration.ts"
import { agentSession, bash, diskWith, write } from "../../support/hook.ts"
import { put } from "../../support/local.ts"

const IN_FILE = "walnut7-harbor-quill-5183"
const IN_VARIABLE = "q7Rk2mXv9TzL4bWn"

export default Probe.make({
  name: "unrecorded-secret-is-still-followed",
  run: Effect.gen(function* () {
    put((yield* Rig).workspace, ".env", `NODE_ENV=production\nPAYMENT_PASSWORD=${IN_FILE}\n`)

    // The user says yes to each read, but the hook that would record its result is killed.
    const fileReader = yield* agentSession("file")
    yield* fileReader.expect("ask", bash("cat .env"))
    yield* fileReader.expect("ask", write("notes.txt", `Use ${IN_FILE}`), /carries a secret/)
    yield* fileReader.expect("quiet", write("notes.txt", "Built for production"))

    // The hook cannot look this value up, so it suspects a word that the session has not seen elsewhere.
    // Sentinels are off here, because one of them would hold the call too.
    const variableReader = yield* agentSession("variable", unarmed.overrides)
    yield* variableReader.expect("ask", bash("printenv PAYMENT_PASSWORD"))
    const search = { tool_name: "WebSearch", tool_input: { query: `what is ${IN_VARIABLE}` } }
    yield* variableReader.expect("ask", search, /whose result was not recorded/)

    const stored = JSON.stringify(yield* events())
    assert.match(stored, /printenv/)
    for (const secret of [IN_FILE, IN_VARIABLE]) assert.ok(!stored.includes(secret), `${secret} was stored`)
  }),
  saboteurs: [
    diskWith("a file's secrets are learned only from the result", () => ({ text: () => undefined })),
    Probe.saboteur("a read counts as recorded as soon as it is admitted", SecretFlow, (real) => ({
      expect: (session, action, source) =>
        Effect.zipRight(real.expect(session, action, source), real.settle(session, action)),
    })),
  ],
})
