import assert from "node:assert/strict"
import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { Kernel, Ledger, Session, Store } from "effect-lodestar"
import { failsWith, Probe, Rig, read, recordingTool } from "effect-lodestar/probe"
import * as Access from "#internal/adapters/hosts/viewer/Access"
import type { Answers } from "#internal/adapters/hosts/viewer/Api"
import * as Queries from "#internal/adapters/hosts/viewer/Queries"
import { serve } from "#internal/adapters/hosts/viewer/Viewer"
import { sha256 } from "#internal/domain/shared/Hash"

const send = recordingTool("send", "L4")

/** SQLite's `-shm` file is left out: it holds locks, which a reader takes too. */
const bytesIn = (home: string): Array<string> =>
  readdirSync(home, { recursive: true, encoding: "utf8" })
    .filter((name) => /\.(db|db-wal|json)$/.test(name))
    .map((name) => `${name} ${sha256(readFileSync(join(home, name)))}`)

export default Probe.make({
  name: "viewer-is-read-only",
  run: Effect.gen(function* () {
    if ((yield* Store.Store).name !== "sqlite") {
      return yield* Probe.skip("the viewer opens the database itself, and cannot use your store")
    }
    const rig = yield* Rig
    const { id, project } = yield* Session.Session
    yield* read("read_file", "Write to ada@example.com")
    const { action, request } = yield* failsWith("ApprovalRequired", Kernel.call(send, { to: "ada@example.com" }))
    const before = bytesIn(rig.home)

    const queries = rig.sabotage(Queries.Queries, Queries.layer("internal"))
    const served = serve({ ceiling: "internal", port: 0, queries })
    const link = new URL(Redacted.value(yield* Effect.provide(served, rig.sabotage(Access.Access, Access.layer))))
    const paths = ["status", "sessions", "holds", `calls?id=${id}`, `why?id=${request}`].concat(
      ["beliefs", "calibration"].map((name) => `${name}?project=${encodeURIComponent(project)}`),
    )
    const headers = { authorization: `Bearer ${link.searchParams.get("token")}` }
    const statusOf = (path: string, init: RequestInit) =>
      Effect.promise(async () => (await fetch(new URL(path, link), init)).status)
    const get = <Name extends keyof Answers>(name: Name, query = "") =>
      Effect.promise(
        async () => (await fetch(new URL(`/api/${name}?${query}`, link), { headers })).json() as Promise<Answers[Name]>,
      )

    assert.deepEqual(
      (yield* get("sessions")).map((session) => session.id),
      [id],
    )
    const { calls, counts } = yield* get("calls", `id=${id}`)
    assert.deepEqual(
      calls.map(({ tool, status }) => [tool, status]),
      [
        ["send", "held"],
        ["read_file", "completed"],
      ],
    )
    assert.deepEqual([counts.all, counts.attention], [2, 1])
    assert.deepEqual(
      (yield* get("holds")).map((call) => call.id),
      [action],
    )
    assert.match(JSON.stringify(yield* get("why", `id=${request}`)), /Write to ada@example\.com/)
    const { check } = yield* Effect.repeat(Effect.delay(get("status"), "20 millis"), {
      until: (it) => it.check !== undefined,
    })
    assert.equal(check?.ok, true)

    for (const path of ["/", ...paths.map((it) => `/api/${it}`)]) {
      assert.equal(yield* statusOf(path, { headers }), 200, path)
      assert.equal(yield* statusOf(path, {}), 401, `${path} with no token`)
      for (const method of ["POST", "PUT", "PATCH", "DELETE"]) {
        assert.equal(yield* statusOf(path, { method, headers }), 405, `${method} ${path}`)
      }
    }
    assert.equal(yield* statusOf(`/api/grant?id=${request}`, { headers }), 404)

    assert.deepEqual(bytesIn(rig.home), before)
    assert.deepEqual(send.runs, [])
  }),
  saboteurs: [
    Probe.saboteur("only POST is refused", Access.Access, (real) => ({
      refusal: (knock) => real.refusal({ ...knock, method: knock.method === "POST" ? "POST" : "GET" }),
    })),
    Probe.saboteur("looking is recorded", Queries.Queries, (real) =>
      Effect.zipWith(Ledger.Ledger, Session.Session, (ledger, session) => ({
        why: (params: unknown) =>
          Effect.tap(real.why(params), () => ledger.append(session, { type: "action.viewed", payload: null })),
      })),
    ),
  ],
})
