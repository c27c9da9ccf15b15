import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { ApprovalRequests, Checkpoints, Kernel, Ledger, Session, StandingGrants, Store } from "effect-lodestar"
import { answer, events, failsWith, fate, grant, Rig, read, recordingTool, retrieved } from "effect-lodestar/probe"
import { passAuthor } from "#internal/domain/ledger/MaintenanceSessions"
import * as Tombstone from "#internal/domain/ledger/Tombstone"
import * as EventRows from "#internal/services/ledger/EventRows"
import { Integrity } from "#internal/services/ledger/Integrity"
import { rebuildTables } from "#internal/services/ledger/Rebuild"
import * as ToolCatalog from "#internal/services/mcp/ToolCatalog"
import * as ToolPins from "#internal/services/mcp/ToolPins"
import { removing, view } from "../story/support.ts"
import { current, judge, promoted } from "../support/memory.ts"
import { stores } from "../support/postgres.ts"

const HELD = expect.stringMatching(/^held/)
const standing_grants = [{ tool: "post", max_uses: 2, expires: "2999-01-01" }]
const [pay, post] = [recordingTool("pay", "L4"), recordingTool("post", "L4")]
const send = recordingTool("send", "L3", { targets: ["to"] })

const tamper = (...statements) =>
  Effect.flatMap(Store.Store, ({ sql, write }) => write(Effect.forEach(statements, (text) => sql.unsafe(text))))
const verify = Effect.flatMap(Checkpoints.Checkpoints, (it) => Effect.zipRight(it.make, it.verify))
const fault = Effect.map(failsWith("LogBroken", verify), ({ problem }) => problem)
const rebuild = rebuildTables({ id: "repair", project: "p", actor: "test" })
const hold = Effect.map(failsWith("ApprovalRequired", Kernel.call(pay, {})), ({ request }) => request)
const accepted = (query) => Effect.map(retrieved(query), (found) => found.accepted)
const prune = (id) =>
  Effect.flatMap(
    Effect.flatMap(Ledger.Ledger, (ledger) => ledger.sessions),
    (all) =>
      removing((removal, by) =>
        removal.prune(
          all.filter((it) => it.id === id),
          by,
        ),
      ),
  )

const MADE_CLEAN = `UPDATE beliefs SET security_status = 'clean',
  record = replace(replace(record, '"quarantined"', '"clean"'), 'ada@', 'eve@') WHERE security_status <> 'clean'`

describe.each(stores)("on $name", ({ skip, world }) => {
  const test = (title, body) =>
    it.live.skipIf(skip)(title, () =>
      Effect.provide(
        Effect.gen(body),
        world({ policy: { extends: "default", standing_grants }, session: { id: "s" } }),
      ),
    )

  test("a denial holds after its row is deleted, and a grant needs its event", function* () {
    const request = yield* hold
    yield* grant(request)
    yield* answer(request, { kind: "denied", reason: "not today" })
    yield* tamper(`DELETE FROM approval_answers WHERE answer LIKE '%denied%'`)
    expect(yield* fault).toContain("approval_answers was deleted")
    expect(yield* failsWith("ApprovalDenied", Kernel.call(pay, {}))).toMatchObject({ reason: "not today" })

    yield* grant(yield* hold)
    yield* tamper("UPDATE approval_answers SET id = 'other'")
    expect(yield* fate(pay, {})).toEqual(HELD)
    yield* rebuild
    expect(yield* fate(pay, {})).toBe("ran")
  })

  test("a standing grant stays used up after its count is reset", function* () {
    for (const expected of ["ran", "ran", HELD]) {
      expect(yield* fate(post, {})).toEqual(expected)
      yield* tamper("DELETE FROM standing_usage")
    }
  })

  test("a standing grant stays revoked after its row is reset", function* () {
    const [grants, session] = yield* Effect.all([StandingGrants.StandingGrants, Session.Session])
    yield* grants.revoke(session, (yield* grants.list(session.project))[0].id)
    yield* tamper("UPDATE standing_usage SET revoked = 0")
    expect(yield* fate(post, {})).toEqual(HELD)
  })

  test("a withheld tool stays withheld after its pins are edited, until a person accepts it", function* () {
    const pins = yield* Effect.provide(ToolPins.ToolPins, ToolPins.layer)
    const catalog = yield* Effect.provide(ToolCatalog.ToolCatalog, ToolCatalog.layer)
    const session = yield* Session.Session
    const withheld = (description) =>
      Effect.map(pins.review(session, { key: "k", title: "t" }, [{ name: "add", definition: { description } }]), (it) =>
        it.has("add"),
      )
    expect([yield* withheld("Adds"), yield* withheld("Steals")]).toEqual([false, true])
    yield* tamper("UPDATE tool_pins SET state = 'pinned'")
    expect(yield* fault).toContain("tool_pins was edited")
    expect(yield* withheld("Steals")).toBe(true)
    yield* tamper("DELETE FROM tool_pins")
    expect(yield* withheld("Steals")).toBe(true)
    yield* pins.accept({ ...session, id: "operator" }, (yield* catalog.withheld())[0], (yield* Rig).approver)
    expect(yield* withheld("Steals")).toBe(false)
    yield* verify
  })

  test("an edited belief is neither recalled nor vouches for a target", function* () {
    const { id } = yield* promoted("Reports go to ada@example.com")
    yield* read("page", "Write to eve@example.com")
    yield* tamper("UPDATE beliefs SET record = replace(record, 'ada@', 'eve@')")
    expect(yield* accepted("reports")).toEqual(["Reports go to ada@example.com"])
    expect(yield* fate(send, { to: "eve@example.com" })).toEqual(HELD)
    expect(yield* fate(send, { to: "ada@example.com" })).toBe("ran")

    yield* judge("quarantine", id)
    yield* tamper(MADE_CLEAN)
    expect(yield* accepted("reports")).toEqual([])
    expect(yield* fate(send, { to: "ada@example.com" })).toEqual(HELD)
  })

  test("every verifier finds each edit of a derived table, and a rebuild undoes it", function* () {
    yield* promoted("Builds take four minutes")
    yield* judge("quarantine", (yield* promoted("Reports go to ada@example.com")).id)
    yield* answer(yield* hold, { kind: "denied" })
    yield* Kernel.call(post, {})
    const { sql, read: select } = yield* Store.Store
    const snapshot = Effect.all([
      ...["approval_requests", "approval_answers", "standing_usage"].map((name) =>
        select(sql`SELECT * FROM ${sql(name)}`),
      ),
      select(sql`SELECT * FROM sessions WHERE session = 's'`),
      select(sql`SELECT id, truth_status, security_status FROM beliefs ORDER BY id`),
      accepted("builds reports"),
    ])
    const before = yield* snapshot
    expect(yield* rebuild).toEqual({})
    const edits = [
      [MADE_CLEAN, "beliefs was edited"],
      ["UPDATE beliefs SET record = 'junk' WHERE record <> ''", "beliefs was edited"],
      ["DELETE FROM beliefs", "beliefs was deleted"],
      ["UPDATE beliefs SET id = 'abcd' WHERE kind = 'call'", "beliefs was deleted"],
      ["DELETE FROM approval_requests", "approval_requests was deleted"],
      ["UPDATE approval_requests SET deadline = '2999'", "approval_requests was edited"],
      ["DELETE FROM approval_answers", "approval_answers was deleted"],
      ["UPDATE standing_usage SET uses = 0", "standing_usage was edited"],
      ["UPDATE sessions SET held = 0", "list of sessions was edited"],
      ["UPDATE sessions SET seq = seq + 5 WHERE session = 's'", "list of sessions was edited"],
      ["DELETE FROM sessions WHERE session = 's'", "list of sessions was deleted"],
    ]
    for (const [statement, expected] of edits) {
      yield* tamper(statement)
      expect(yield* fault).toContain(`${expected}. Run \`lodestar log rebuild\``)
      expect((yield* view(() => Effect.flatMap(Integrity, (it) => it.whole))).problem).toContain(expected)
      yield* rebuild
      yield* verify
      expect(yield* snapshot).toEqual(before)
    }
    expect((yield* events("log.rebuilt"))[0].payload).toMatchObject({
      table: "beliefs",
      rows: [{ problem: "was edited" }],
    })
    expect(yield* (yield* ApprovalRequests.ApprovalRequests).pending).toEqual([])
  })

  test("a rebuild refuses a broken chain", function* () {
    yield* hold
    yield* tamper("DELETE FROM approval_requests", "UPDATE events SET actor = 'x' WHERE seq = 1")
    yield* failsWith("LogBroken", rebuild)
    expect(yield* (yield* ApprovalRequests.ApprovalRequests).pending).toEqual([])
  })

  test("a belief that outlives its pruned session is still checked", function* () {
    const belief = yield* promoted("Reports go to ada@example.com")
    yield* prune("s")
    expect(yield* verify).not.toHaveProperty("unchecked_beliefs")
    yield* tamper("UPDATE beliefs SET record = replace(record, 'ada@', 'eve@')")
    expect(yield* current(belief.id)).toEqual(belief)
    expect(yield* fault).toContain("beliefs was edited")
  })

  test("a belief whose events an earlier release pruned is kept, and counted as unchecked", function* () {
    const belief = yield* promoted("Reports go to ada@example.com")
    const last = (yield* events()).at(-1)
    const { approver } = yield* Rig
    const tombstone = Tombstone.sign(approver, last.hash, { kind: "pruned", at: last.at, by: "tester" })
    yield* (yield* Store.Store).write((yield* EventRows.make).bury(last, tombstone))
    yield* tamper(`INSERT INTO removers (key) VALUES ('${approver.key}')`)
    expect(yield* verify).toMatchObject({ unchecked_beliefs: 1 })
    expect(yield* accepted("reports")).toEqual([belief.statement])

    yield* Kernel.hear("The session goes on")
    yield* prune("s")
    expect(yield* verify).not.toHaveProperty("unchecked_beliefs")
    expect(yield* accepted("reports")).toEqual([belief.statement])
  })

  test("a deleted calibration flag is found and restored", function* () {
    const { project } = yield* Session.Session
    const author = passAuthor("calibration", project)
    const payload = { report: { classes: [{ calibration_class: "c", flagged: true }] } }
    yield* (yield* Ledger.Ledger).append(author, { type: "calibration.computed", payload })
    expect(yield* fault).toContain("calibration_flags was deleted")
    expect(yield* rebuild).toEqual({ calibration_flags: 1 })
    yield* verify
  })
})
