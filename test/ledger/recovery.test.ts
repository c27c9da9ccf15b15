import { readFileSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import Database from "better-sqlite3"
import { Effect } from "effect"
import { Checkpoints, Kernel, Lodestar } from "effect-lodestar"
import { events, failsWith, fate, layerRig, Rig, recordingTool, retrieved } from "effect-lodestar/probe"
import { recover } from "#internal/layers/SqliteRecovery"
import { promoted } from "../support/memory.ts"

const post = recordingTool("post", "L4")
const policy = { extends: "default", standing_grants: [{ tool: "post", max_uses: 1, expires: "2999-01-01" }] }
const verify = Effect.flatMap(Checkpoints.Checkpoints, (checkpoints) => checkpoints.verify)

const test = (name, body) =>
  it.scopedLive(name, () =>
    Effect.gen(function* () {
      const rig = yield* Rig
      const open = Effect.provide(rig.layer({ policy }))
      yield* open(Effect.zipRight(promoted("Builds take four minutes"), Kernel.call(post, {})))
      const recovering = Effect.provide(recover, Lodestar.layerKeys({ home: rig.home }))
      yield* Effect.gen(() => body({ rig, open, recovering, file: join(rig.home, "lodestar.db") }))
    }).pipe(Effect.provide(layerRig())),
  )

/** Overwrites the first page of a table or an index, and gives the file's bytes. */
const spoil = (file, name) => {
  const database = new Database(file)
  const page = database.prepare("SELECT rootpage FROM sqlite_schema WHERE name = ?").pluck().get(name)
  const size = database.pragma("page_size", { simple: true })
  database.close()
  const bytes = readFileSync(file).fill(0xab, (page - 1) * size, page * size)
  writeFileSync(file, bytes)
  return bytes
}

test("a sound database is left alone, and a corrupt index costs nothing", function* ({ open, recovering, file }) {
  expect(yield* recovering).toBeUndefined()
  const before = yield* open(events())
  spoil(file, "events_by_subject")
  expect((yield* failsWith("StoreError", open(Kernel.call(post, {})))).message).toContain("`lodestar log recover`")
  expect(yield* recovering).toMatchObject({ kept_ledger: true })
  expect(yield* open(Effect.zipRight(verify, events()))).toEqual(before)
  expect((yield* open(retrieved("builds"))).accepted).toEqual(["Builds take four minutes"])
})

test("a corrupt ledger is set aside whole, and a used grant stays used", function* ({ open, recovering, file }) {
  const bytes = spoil(file, "events")
  const { set_aside, ...saved } = yield* recovering
  expect(saved).toMatchObject({ kept_ledger: false, unreadable: [] })
  expect(readFileSync(join(set_aside, "lodestar.db")).equals(bytes)).toBe(true)
  expect(yield* open(verify)).toMatchObject({ events: 0 })
  expect(yield* open(fate(post, {}))).toMatch(/^held/)
})

test("doctor names the command for a file that is no database, and the record notes it", function* ({
  rig,
  open,
  file,
}) {
  writeFileSync(file, "not a database")
  const { findings } = JSON.parse((yield* rig.lodestar(["doctor", "--json"])).stdout)
  expect(findings.find(({ check }) => check === "store").mend).toMatch(/^Run `lodestar log recover`/)
  expect(yield* rig.lodestar(["log", "recover"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("standing_usage"),
  })
  expect(yield* open(Effect.zipRight(verify, events()))).toMatchObject([{ type: "log.recovered" }])
})

test("a process stops recording once its database has been moved", function* ({ open, file }) {
  const move = Effect.sync(() => renameSync(file, `${file}.old`))
  const { problem } = yield* failsWith("StoreError", open(Effect.zipRight(move, Kernel.hear("hello"))))
  expect(problem).toContain("moved or replaced")
})
