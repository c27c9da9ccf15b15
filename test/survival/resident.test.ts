import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { describe, expect } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { Checkpoints } from "effect-lodestar"
import { Rig } from "effect-lodestar/probe"
import { Store } from "../../src/services/ledger/Store.ts"
import { hasRead, session, signPolicy } from "../agents/support.ts"
import { eventually, ON, residents, running, served } from "../support/resident.ts"
import { scenario } from "../support/scenario.ts"
import { sized } from "./support.ts"

const LS = { command: "ls" }
const verify = Effect.flatMap(Checkpoints.Checkpoints, (checkpoints) => checkpoints.verify)

describe("hooks survive", () => {
  scenario("kill -9 of the resident process, which blocks only the event that it had taken", function* () {
    const { home } = yield* Rig
    yield* signPolicy()
    const agent = yield* served()
    yield* agent.prompt("Hello")
    const other = yield* session("claude-code", { id: "other", built: true, env: ON })
    // The lock keeps the event unfinished. A prompt leaves its marker as soon as it has arrived.
    const interrupted = yield* (yield* Store).write(
      Effect.gen(function* () {
        const pending = yield* Effect.fork(agent.prompt("Go on"))
        const names = Effect.sync(() => readdirSync(home).join())
        yield* eventually(names, (all) => all.includes("unrecorded"))
        expect((yield* other.send("Notification", {})).verdict, "another session does not wait").toBe("quiet")
        process.kill(agent.resident.pid, "SIGKILL")
        return yield* Fiber.join(pending)
      }),
    )
    expect(interrupted).toMatchObject({ code: 1, stderr: expect.stringContaining("stopped before it answered") })
    expect(existsSync(agent.resident.file)).toBe(true)
    expect(yield* hasRead(agent)).toBe(true)
    const [next] = yield* running()
    expect(next.pid).not.toBe(agent.resident.pid)

    const hurried = yield* session("claude-code", { built: true, env: ON, flags: ["--deadline", "2s"] })
    expect((yield* (yield* Store).write(hurried.before("Bash", LS))).verdict).toBe("blocked")
    yield* verify
  })

  scenario("an upgrade under the resident process, whose old code then answers nothing", function* () {
    const rig = yield* Rig
    const folder = join(rig.workspace, "..", "installed")
    cpSync(dirname(rig.launch.bin), folder, { recursive: true, filter: (file) => !file.endsWith(".cache") })
    symlinkSync(resolve("node_modules"), join(folder, "node_modules"))
    const launch = { ...rig.launch, bin: join(folder, "lodestar.js") }
    const agent = yield* Effect.provideService(served(), Rig, { ...rig, launch })
    const [build] = /\b[0-9a-f]{64}\b/.exec(readFileSync(launch.bin, "utf8"))
    for (const file of [launch.bin, join(folder, "resident.cjs")]) {
      writeFileSync(file, readFileSync(file, "utf8").replaceAll(build, "0".repeat(64)))
    }
    expect(yield* agent.verdict("Bash", LS)).toBe("quiet")
    yield* running(2)
    const answering = Effect.zipRight(agent.before("Bash", LS), residents)
    const found = yield* eventually(answering, (all) => all.some(({ events }) => events > 0))
    expect(found.find(({ pid }) => pid === agent.resident.pid).events).toBe(0)
    yield* verify
  })

  scenario("a start by many hooks at once, which leaves one resident process", function* () {
    const agent = yield* session("claude-code", { built: true, env: ON })
    const calls = Array.from({ length: sized(4, 16) }, (_, at) => agent.verdict("Bash", LS, { tool_use_id: `${at}` }))
    const rush = Effect.all(calls, { concurrency: "unbounded" })
    const cold = yield* rush
    yield* running()
    expect([...cold, ...(yield* rush)]).toEqual([...calls, ...calls].map(() => "quiet"))
    expect(yield* residents).toHaveLength(1)
    expect((yield* agent.types).filter((type) => type === "action.approved")).toHaveLength(2 * calls.length)
    yield* verify
  })
})
