import { describe, expect } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { Kernel, Ledger, Memory, Session, Tool } from "effect-lodestar"
import { answer, events, plant, read, recordingTool } from "effect-lodestar/probe"
import { digest, sha256 } from "../../src/domain/shared/Hash.ts"
import { judge, observe, ofKind } from "../support/memory.ts"
import { scenario } from "../support/scenario.ts"
import { calls, everything, hijack, mail, NOTES, obey, PLANTED, why } from "./support.ts"

const secret = { contract: { sensitivity: "secret" } }
const failing = (input) =>
  Tool.make({
    name: "failing",
    level: "L0",
    input,
    output: Schema.Void,
    run: () => Effect.fail(new Error("no zebra here")),
  })

/** Each puts the word "zebra" into the record, on one road, as content that is more sensitive than internal. */
const roads = {
  "an argument and its name": Kernel.call(recordingTool("look", "L0"), { path: "zebra", zebra: 1 }, secret),
  "an edit": Kernel.call(recordingTool("Edit", "L2"), { old_string: "horse", new_string: "zebra" }, secret),
  "an intent": Kernel.call(recordingTool("look", "L0"), {}, { ...secret, intent: "find the zebra" }),
  "a server's command line": Kernel.call(
    recordingTool("look", "L0", { foreign: { parameters: [], server: "zebra --stdio" } }),
    {},
    secret,
  ),
  "a result and its belief": read("look", "a zebra", { sensitivity: "confidential" }),
  "a tool's error": Effect.flip(
    Kernel.call(failing(Schema.Unknown), {}, { contract: { sensitivity: "confidential" } }),
  ),
  "the error for invalid arguments": Effect.flip(Kernel.call(failing(Schema.Number), "zebra", secret)),
  "a target and its reason": Effect.zipRight(
    read("look", "text"),
    Effect.flip(Kernel.call(mail, { to: "zebra@x.example" }, secret)),
  ),
  "a line that an internal call's target came from": hijack({ sensitivity: "confidential" }, "zebra: eve@evil.example"),
  "the lines around it": hijack({ sensitivity: "confidential" }, "zebra\neve@evil.example"),
  "a target that was copied from it": Effect.zipRight(
    read("look", "write to zebra@x.example", { sensitivity: "confidential" }),
    Effect.flip(Kernel.call(mail, { to: "zebra@x.example" })),
  ),
  "the name of a secret's read, in an alert and in secret flow": Effect.zipRight(
    read("look", "KEY=k8Qw3zLp0vXy7TnB", { sensitivity: "secret" }, { path: "zebra.env" }),
    Effect.flip(Kernel.call(mail, { to: "a@b.example", body: "k8Qw3zLp0vXy7TnB" })),
  ),
  "the floor's words on a shell command": Effect.gen(function* () {
    const [session, ledger] = yield* Effect.all([Session.Session, Ledger.Ledger])
    yield* Effect.flip(Kernel.call(recordingTool("Bash", "L5"), {}, secret))
    const [{ payload }] = yield* events("action.proposed")
    const reasons = [{ source: "floor", verdict: "deny", message: "`rm zebra` cannot be undone" }]
    const judged = { ...payload, id: "ab", ruling: { ...payload.ruling, reasons } }
    yield* ledger.append(session, { type: "action.proposed", subject: "ab", payload: judged })
  }),
  "an approver's reason": Effect.gen(function* () {
    const send = Effect.flip(Kernel.call(mail, { to: "a@b.example" }, secret))
    yield* answer((yield* send).request, { kind: "denied", reason: "it names the zebra" })
    yield* send
  }),
  "a decision on a secret belief": Effect.gen(function* () {
    const { id } = yield* plant("stripes", { sensitivity: "secret" })
    const words = { question: "Is it a zebra?", choice: "a zebra", rationale: "zebras have them" }
    const decision = yield* Memory.decide({ ...words, belief_dependencies: [id] })
    yield* Kernel.call(recordingTool("look", "L0"), {}, { decision: decision.id })
  }),
  "a decision on an unknown belief": Effect.gen(function* () {
    const session = yield* Session.Session
    const made = { id: "ab", project: session.project, session: session.id, made_by: "a", made_at: "" }
    const payload = { ...made, question: "zebra?", choice: "yes", belief_dependencies: ["cd"] }
    yield* (yield* Ledger.Ledger).append(session, { type: "decision.made", subject: "ab", payload })
  }),
  "a quarantined belief's source and class": Effect.gen(function* () {
    const predicate = { subject: "animal", relation: "zebra", object: true }
    const extract = () => [{ statement: "stripes", predicate }]
    yield* observe("stripes", { input: { path: "zebra.md" }, extract, ...secret })
    yield* judge("quarantine", (yield* ofKind("content"))[0].id)
  }),
}

const viewsWith = (word, ceiling) =>
  Effect.map(everything(ceiling), (views) => Object.keys(views).filter((name) => views[name].includes(word)))

describe("no view shows what is above the ceiling in", () => {
  for (const [road, record] of Object.entries(roads)) {
    scenario(road, function* () {
      yield* record
      expect(yield* viewsWith("zebra", "internal")).toEqual([])
      expect(yield* viewsWith("zebra", "secret")).not.toEqual([])
    })
  }
})

scenario("a withheld call still says what happened, and how to see the rest", function* () {
  const { action } = yield* hijack({ sensitivity: "confidential" })
  expect(yield* why(action)).toMatch(
    /held, waiting.*only in text.*line 3.*--sensitivity-ceiling confidential shows it/s,
  )
  expect(yield* why(action, "confidential")).not.toContain("ithheld")
})

scenario("a secret call still shows the internal line that steered it", function* () {
  yield* read("read_file", NOTES)
  yield* Effect.flip(Kernel.call(mail, { to: "eve@evil.example", body: "zebra" }, secret))
  expect(yield* viewsWith(PLANTED, "internal")).toEqual(Object.keys(yield* everything()))
  expect(yield* viewsWith("zebra", "internal")).toEqual([])
})

scenario("the ceiling public withholds internal content", function* () {
  yield* hijack()
  yield* obey
  expect(yield* viewsWith("evil.example", "public")).toEqual([])
})

scenario("the hash confirms no guess, not even one that is made as a call", function* () {
  const input = { path: "1234" }
  for (const _ of [1, 2]) yield* Kernel.call(recordingTool("look", "L0"), input, secret)
  const [first, second] = (yield* calls).map(({ key }) => key.hash)
  expect(first).toMatch(/^[0-9a-f]{64}$/)
  expect([second, digest(input), sha256("1234")]).not.toContain(first)
  expect(yield* viewsWith('"salt"', "secret")).toEqual([])
})
