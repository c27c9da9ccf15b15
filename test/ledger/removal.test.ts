import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import {
  Authority,
  Calibrator,
  Checkpoints,
  Kernel,
  Ledger,
  Reflector,
  Session,
  Signature,
  Store,
  Tool,
} from "effect-lodestar"
import { allBeliefs, events, failsWith, fate, layerRig, pinApprover, Rig, recordingTool } from "effect-lodestar/probe"
import { curatorSession } from "#internal/domain/ledger/MaintenanceSessions"
import { unpackBlob } from "#internal/domain/ledger/Packing"
import * as Tombstone from "#internal/domain/ledger/Tombstone"
import * as EventRows from "#internal/services/ledger/EventRows"
import { rebuildTables } from "#internal/services/ledger/Rebuild"
import * as Removal from "#internal/services/ledger/Removal"
import { judge, observe, ofKind } from "../support/memory.ts"
import { stores } from "../support/postgres.ts"
import { storedText } from "../support/stored.ts"

const ADDRESS = "zebulon.quill@example.org"
const send = Tool.make({
  name: "send",
  level: "L3",
  targets: ["to"],
  input: Schema.Struct({ to: Schema.String }),
  output: Schema.Void,
  run: () => Effect.void,
})
const verify = Effect.flatMap(Checkpoints.Checkpoints, (checkpoints) => checkpoints.verify)
const verdictOn = (tool, input) =>
  Effect.match(Kernel.call(tool, input), { onSuccess: () => "ran", onFailure: ({ _tag }) => _tag })

/** A long mail that names the address, a call that is held for it, and a read that has nothing to do with either. */
const story = Effect.gen(function* () {
  yield* observe(`${"Some filler. ".repeat(200)}\nWrite to ${ADDRESS} today`, { input: { path: "mail.txt" } })
  expect(yield* verdictOn(send, { to: ADDRESS })).toBe("ApprovalRequired")
  yield* observe("The build takes four minutes", { input: { path: "notes.txt" } })
})

const everyTable = Effect.gen(function* () {
  const { sql, read } = yield* Store.Store
  const blobs = (yield* read(sql`SELECT packed FROM blobs`)).map(({ packed }) => unpackBlob(packed))
  const tables = ["beliefs", "belief_links", "sequence_progress", "secret_fingerprints", "approval_requests"]
  return JSON.stringify([blobs, yield* Effect.forEach(tables, (table) => read(sql.unsafe(`SELECT * FROM ${table}`)))])
})
const allThatIsKept = Effect.map(Effect.all([storedText, everyTable]), (texts) => texts.join().toLowerCase())

for (const { name, skip, scratch } of stores) {
  const test = (title, body) =>
    it.scopedLive(title, () =>
      Effect.gen(function* () {
        const rig = yield* Rig
        const { store, env } = yield* scratch
        const lodestar = (...args) => rig.lodestar(args, { env })
        lodestar.fed = (stdin, ...args) => rig.lodestar(args, { env, stdin })
        yield* Effect.gen(() => body({ lodestar, rig, store })).pipe(
          Effect.provide(Removal.layer),
          Effect.provide(rig.layer({ store, session: { id: "first" } })),
        )
      }).pipe(Effect.provide(layerRig())),
    )

  describe.skipIf(skip)(`${name}: erasing`, () => {
    test("a text leaves no copy of it, and the rest verifies, exports and goes on working", function* ({
      lodestar,
      rig,
    }) {
      yield* story
      expect(yield* allThatIsKept).toContain(ADDRESS)
      const asked = yield* lodestar("log", "erase", "--containing", ADDRESS.toUpperCase())
      expect([asked.code, asked.stderr]).toEqual([1, expect.stringContaining("--yes")])
      expect(yield* allThatIsKept).toContain(ADDRESS)

      expect((yield* lodestar("log", "erase", "--containing", ADDRESS.toUpperCase(), "--yes")).code).toBe(0)
      const kept = yield* allThatIsKept
      expect(kept).not.toContain("zebulon")
      expect(kept).not.toContain("some filler")
      expect(kept).toContain("four minutes")
      expect((yield* verify).erased).toBeGreaterThan(3)
      expect((yield* lodestar("approve", "list", "--json")).stdout.trim()).toBe("[]")

      writeFileSync(join(rig.workspace, "log.ndjson"), (yield* lodestar("log", "export")).stdout)
      expect((yield* lodestar("log", "verify", "log.ndjson")).stdout).toMatch(/verifies.*signed for erasing/s)
      expect(yield* lodestar("replay", "log.ndjson")).toMatchObject({ code: 0, stderr: "" })
      expect(yield* verdictOn(send, { to: ADDRESS })).toBe("ApprovalRequired")
      const { project } = yield* Session.Session
      yield* (yield* Reflector.Reflector).run(project)
      yield* (yield* Calibrator.Calibrator).measure(project)
    })

    test("an action takes its result, its beliefs and the quotes from it", function* ({ lodestar }) {
      yield* story
      const [first] = yield* events("action.proposed")
      expect((yield* lodestar("log", "erase", first.subject.slice(0, 10), "--yes")).code).toBe(0)
      expect(yield* allThatIsKept).not.toMatch(/mail\.txt|write to/)
      expect((yield* ofKind("content")).map(({ statement }) => statement)).toEqual(["The build takes four minutes"])
      yield* verify
    })

    test("a request takes the call that opened it", function* ({ lodestar }) {
      const { request } = yield* failsWith("ApprovalRequired", Kernel.call(recordingTool("pay", "L4"), { to: ADDRESS }))
      expect((yield* lodestar("log", "erase", request, "--yes")).code).toBe(0)
      expect(yield* allThatIsKept).not.toContain("zebulon")
    })

    test("a denial that no call has met yet goes with its request", function* ({ lodestar }) {
      const pay = recordingTool("pay", "L4")
      const { request } = yield* failsWith("ApprovalRequired", Kernel.call(pay, {}))
      expect((yield* lodestar("approve", "grant", request)).code).toBe(0)
      expect((yield* lodestar("approve", "deny", request, "--reason", `ask ${ADDRESS}`)).code).toBe(0)
      expect((yield* lodestar("log", "erase", "--containing", ADDRESS, "--yes")).stdout).toContain("Erased")
      expect(yield* allThatIsKept).not.toContain("zebulon")
      expect(yield* verdictOn(pay, {})).toBe("ApprovalRequired")
    })

    test("says what holds the text and has to stay", function* ({ lodestar }) {
      yield* Session.named("zebulon's")(observe("one"))
      const { stdout } = yield* lodestar("log", "erase", "--containing", "zebulon", "--yes")
      expect(stdout).toContain("It is in the name of a session, which cannot be erased")
    })

    test("one source leaves a target known by the other", function* () {
      yield* observe(`Write to ${ADDRESS}, says Mallory`)
      yield* observe(`Write to ${ADDRESS} today`, { input: { path: "other.txt" } })
      const removal = yield* Removal.Removal
      yield* removal.erase(yield* removal.containing("Mallory"), { signer: (yield* Rig).approver })
      expect(yield* fate(send, { to: ADDRESS })).toContain("other.txt")
    })

    test("a hook's call that is under way still has its result recorded", function* ({ lodestar, rig }) {
      const call = {
        session_id: "s",
        cwd: rig.workspace,
        tool_use_id: "t",
        tool_name: "Grep",
        tool_input: { pattern: ADDRESS },
      }
      const hook = (event) => lodestar.fed(JSON.stringify({ ...call, ...event }), "hook", "claude-code")
      expect((yield* hook({ hook_event_name: "PreToolUse" })).code).toBe(0)
      expect((yield* lodestar("log", "erase", "--containing", ADDRESS, "--yes")).stdout).toContain("Erased")
      expect((yield* hook({ hook_event_name: "PostToolUse", tool_response: "found" })).code).toBe(0)
      expect(yield* events("observation.recorded")).toHaveLength(1)
    })

    for (const [part, output, note] of [
      ["arguments", "nothing", ADDRESS],
      ["result", ADDRESS, ""],
    ])
      test(`the last call's ${part} leaves its secret read in force`, function* () {
        yield* observe(output, { input: { path: "vault", note }, contract: { sensitivity: "secret" } })
        const removal = yield* Removal.Removal
        yield* removal.erase(yield* removal.containing(ADDRESS), { signer: (yield* Rig).approver })
        const { reasons } = yield* failsWith("ApprovalRequired", Kernel.call(recordingTool("fetch", "L1"), {}))
        expect(reasons.join()).toContain("secret-read-then-egress")
      })

    test("needs a pinned key with full authority, and a record that verifies", function* () {
      yield* story
      const removal = yield* Removal.Removal
      const plan = yield* removal.containing(ADDRESS)
      const junior = yield* pinApprover("junior", { ...Authority.FULL, scopes: ["git"] })
      for (const signer of [junior, yield* Signature.newSigner]) {
        yield* failsWith("NotAuthorized", removal.erase(plan, { signer }))
      }
      const { sql, write } = yield* Store.Store
      yield* write(sql`UPDATE events SET actor = 'x' WHERE seq = 1`)
      yield* failsWith("LogBroken", removal.erase(plan, { signer: (yield* Rig).approver }))
      expect(yield* allThatIsKept).toContain(ADDRESS)
    })

    for (const kind of ["erased", "pruned"]) {
      test(`by a forged tombstone (${kind}) breaks the log, whoever the database says may remove`, function* () {
        yield* story
        yield* (yield* Checkpoints.Checkpoints).make
        const { sql, write } = yield* Store.Store
        const { bury } = yield* EventRows.make
        const last = (yield* events()).at(-1)
        const terms = { kind, at: last.at, by: "tester" }
        const [stranger, { approver }] = [yield* Signature.newSigner, yield* Rig]
        yield* write(sql`INSERT INTO removers (key) VALUES (${stranger.key}), (${approver.key})`)
        for (const forged of [
          Tombstone.sign(stranger, last.hash, terms),
          Tombstone.sign(approver, last.previous, terms),
          { ...Tombstone.sign(approver, last.hash, { ...terms, kind: "other" }), kind },
        ]) {
          yield* write(bury(last, forged))
          expect((yield* failsWith("LogBroken", verify)).problem).toContain("no approver")
        }
        yield* write(bury(last, Tombstone.sign(approver, last.hash, terms)))
        yield* rebuildTables(yield* Session.Session)
        expect((yield* verify)[kind]).toBe(1)
      })
    }
  })

  describe.skipIf(skip)(`${name}: pruning`, () => {
    test("drops an old session but for its memory, and the session cannot start clean", function* ({ lodestar }) {
      yield* story
      const useful = (yield* ofKind("content")).at(-1)
      yield* Session.named("curator")(judge("promote", useful.id))
      expect((yield* lodestar("log", "prune", "--older-than", "1d", "--yes")).stdout).toContain("nothing to prune")
      expect((yield* lodestar("log", "prune", "first", "--yes")).stdout).toContain("Pruned 1 session")

      expect(yield* allThatIsKept).not.toContain("zebulon")
      expect((yield* allBeliefs).map(({ id }) => id)).toEqual([useful.id])
      expect((yield* events()).filter(({ session }) => session === "first")).toHaveLength(1)
      expect(yield* verify).toMatchObject({ sessions: 2, pruned: 1 })

      expect(yield* verdictOn(send, { to: "someone@example.org" })).toBe("ApprovalRequired")
      yield* (yield* Checkpoints.Checkpoints).make
      expect(yield* verify).toMatchObject({ pruned: 1, unsigned: 0 })
    })

    test("by age spares the history of memory, and no session that is only named like it", function* ({ lodestar }) {
      const curator = curatorSession((yield* Session.Session).project)
      for (const id of [curator, "memory-experiment"]) yield* Session.named(id)(Kernel.hear("hello"))
      yield* lodestar("log", "prune", "--older-than", "0s", "--yes")
      const sessions = JSON.parse((yield* lodestar("log", "sessions", "--json")).stdout)
      expect(Object.fromEntries(sessions.map(({ id, pruned }) => [id, pruned]))).toEqual({
        [curator]: false,
        "memory-experiment": true,
      })
    })

    test("keeps no name of a call that read a secret", function* ({ lodestar }) {
      yield* observe("KEY=hunter2-hunter2-hunter2", { input: { path: ADDRESS }, contract: { sensitivity: "secret" } })
      const fetch = recordingTool("fetch", "L1")
      expect(yield* verdictOn(fetch, {})).toBe("ApprovalRequired")
      expect((yield* lodestar("log", "prune", "first", "--yes")).code).toBe(0)
      expect(yield* allThatIsKept).not.toContain("zebulon")
      expect(yield* verdictOn(fetch, {})).toBe("ApprovalRequired")
    })

    test("keeps a belief that another session has met", function* () {
      yield* observe("The build takes four minutes")
      yield* Session.named("second")(observe("The build takes four minutes"))
      const [first] = yield* (yield* Ledger.Ledger).sessions
      yield* (yield* Removal.Removal).prune([first], { signer: (yield* Rig).approver })
      expect(yield* ofKind("content")).toMatchObject([{ statement: "The build takes four minutes", session: "first" }])
    })

    test("leaves a session that has gone on since it was listed", function* () {
      yield* observe("one")
      const listed = yield* (yield* Ledger.Ledger).sessions
      yield* observe("two")
      expect(yield* (yield* Removal.Removal).prune(listed, { signer: (yield* Rig).approver })).toBe(0)
    })

    test("lets a checkpoint from before the tombstone catch up", function* () {
      const checkpoints = yield* Checkpoints.Checkpoints
      yield* observe("one")
      yield* checkpoints.make
      yield* observe("two")
      yield* (yield* Removal.Removal).prune(yield* (yield* Ledger.Ledger).sessions, { signer: (yield* Rig).approver })
      expect(yield* verify).toMatchObject({ events: 1, pruned: 1, unsigned: 0 })
    })
  })
}
