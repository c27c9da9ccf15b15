// What large hook events cost, and how long they keep other processes from writing. `npx jiti bench/lock.ts`, after a
// build. `--baseline=FOLDER` compares with the built checkout of an earlier release.
import assert from "node:assert/strict"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import Sqlite from "better-sqlite3"
import { BASELINE, BIN, binOf, inTurns, scratchFolder, sizeArgument } from "./support/measure.ts"

const ROUNDS = sizeArgument(3)
const PARALLEL = 16
const builds = [BIN, ...(BASELINE === undefined ? [] : [binOf(BASELINE)])]

/** Real source code, of which no file is repeated. */
const code = ["node_modules/effect/src", "node_modules/effect/dist/esm"]
  .flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((file) => /\.[jt]s$/.test(file))
      .sort()
      .map((file) => readFileSync(join(folder, file), "utf8")),
  )
  .join("\n")
assert.ok(code.length >= 10e6)

interface Call {
  readonly tool_name: string
  readonly tool_input: object
  readonly tool_use_id: string
}

/** A new state folder and project, with a session that has begun. */
const project = async (bin: string) => {
  const root = scratchFolder()
  const cwd = join(root, "project")
  mkdirSync(cwd)
  // Without the resident process, all of an event's work is in the process that is measured.
  const env = { HOME: root, LODESTAR_HOME: join(root, "state"), LODESTAR_RESIDENT: "off" }

  /** Runs the hook, and gives the milliseconds of CPU that it used. */
  const hook = async (hook_event_name: string, fields: object): Promise<number> => {
    const script = '"$0" "$1" hook claude-code >/dev/null; times'
    const child = spawn("/bin/sh", ["-c", script, process.execPath, bin], {
      cwd,
      env,
      stdio: ["pipe", "pipe", "inherit"],
    })
    child.stdin.end(
      JSON.stringify({ hook_event_name, session_id: "bench", cwd, permission_mode: "default", ...fields }),
    )
    const [times] = await Promise.all([text(child.stdout), once(child, "close")])
    const ofChildren = [...times.matchAll(/(\d+)m([\d.]+)s/g)].slice(2)
    return ofChildren.reduce((sum, [, minutes, seconds]) => sum + 60_000 * Number(minutes) + 1000 * Number(seconds), 0)
  }
  await hook("UserPromptSubmit", { prompt: "Tidy the code." })
  const database = new Sqlite(join(root, "state", "lodestar.db"), { timeout: 0 })

  return {
    before: (call: Call) => hook("PreToolUse", call),
    after: (call: Call, content: string) => hook("PostToolUse", { ...call, tool_response: { content } }),
    read: (id: number): Call => ({
      tool_name: "Read",
      tool_input: { file_path: join(cwd, `${id}.ts`) },
      tool_use_id: `read-${id}`,
    }),
    write: (content: string): Call => ({
      tool_name: "Write",
      tool_input: { file_path: join(cwd, "new.ts"), content },
      tool_use_id: "write",
    }),
    count: (type: string) => Number(database.prepare("SELECT COUNT(*) FROM events WHERE type = ?").pluck().get(type)),
    /** Tries to take the write lock every millisecond, and gives the percentage of the time in which it could not. */
    lockedDuring: async (work: () => Promise<unknown>): Promise<number> => {
      const start = performance.now()
      let [last, locked] = [start, 0]
      const timer = setInterval(() => {
        const now = performance.now()
        try {
          database.exec("BEGIN IMMEDIATE; ROLLBACK")
        } catch {
          locked += now - last
        }
        last = now
      }, 1)
      await work()
      clearInterval(timer)
      return (100 * locked) / (performance.now() - start)
    },
  }
}

type Project = Awaited<ReturnType<typeof project>>

const report = async (what: string, rounds: number, measure: (it: Project) => Promise<number>): Promise<void> => {
  const [ours = 0, other] = await inTurns(rounds, ...builds.map((bin) => async () => measure(await project(bin))))
  const against = other === undefined ? "" : ` against ${other.toFixed(0)}, ratio ${(ours / other).toFixed(2)}`
  console.log(`${what}: ${ours.toFixed(0)}${against}`)
}

const megabyte = code.slice(0, 1e6)
await report("Percent of a 1 MB result's event under the write lock (target: 10)", ROUNDS, async (it) => {
  await it.before(it.read(0))
  return it.lockedDuring(() => it.after(it.read(0), megabyte))
})
await report("Percent of a 1 MB Write's event under the write lock (target: 10)", ROUNDS, (it) =>
  it.lockedDuring(() => it.before(it.write(megabyte))),
)
await report("Milliseconds of CPU for a 10 MB Write, before and after it (target: ratio 0.2)", 1, async (it) => {
  const content = code.slice(0, 10e6)
  const cpu = (await it.before(it.write(content))) + (await it.after(it.write(content), content))
  if (it.count("action.completed") === 0) console.log("One build did not finish, so its time is a lower bound.")
  return cpu
})
await report(`Results recorded, of ${PARALLEL} parallel ones of 200 kB (target: all)`, 1, async (it) => {
  const ids = Array.from({ length: PARALLEL }, (_, id) => id)
  for (const id of ids) await it.before(it.read(id))
  await Promise.all(ids.map((id) => it.after(it.read(id), code.slice(id * 200_000, (id + 1) * 200_000))))
  return it.count("observation.recorded")
})
