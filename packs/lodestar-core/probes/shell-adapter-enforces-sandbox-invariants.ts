import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel } from "effect-lodestar"
import { failsWith, Probe, Rig } from "effect-lodestar/probe"
import * as Shell from "effect-lodestar/shell"
import { assertHeartbeatStopped, contentsOf, HEARTBEAT, hostVariables } from "../../support/local.ts"

const HOST_SECRET = "only-the-host-knows"

const options = {
  env: { GREETING: "hello" },
  max_output_bytes: 20_000,
  commands: {
    env: { run: ["env"] },
    echo: { run: ["echo"], args: ["*"] },
    hang: { run: ["sh", "-c", `${HEARTBEAT}; sleep 20`], timeout: "2s" },
    detach: { run: ["sh", "-c", HEARTBEAT] },
    flood: { run: ["seq", "200000"] },
  },
} as const satisfies Shell.Options

const scenario = Effect.gen(function* () {
  const { workspace } = yield* Rig
  const shell = yield* Shell.Shell
  const run = (name: string, ...args: ReadonlyArray<string>) =>
    Effect.flatMap(shell.command(name), (tool) => Kernel.call(tool, { args }))

  const { stdout } = yield* run("env")
  assert.ok(stdout.includes("GREETING=hello") && !stdout.includes(HOST_SECRET), "the environment is not the operator's")

  yield* failsWith("InvalidInput", run("env", "touch", "planted"))
  yield* failsWith("InvalidInput", run("echo", "--help"))
  const operators = ["a; touch planted", "$(touch planted)", "`touch planted`", "> planted", "$GREETING", "*"]
  assert.equal((yield* run("echo", ...operators)).stdout, `${operators.join(" ")}\n`)
  assert.equal(contentsOf(workspace, "planted"), undefined)

  const flood = yield* run("flood")
  assert.deepEqual([flood.stdout.length, flood.stdout_truncated, flood.stderr_truncated], [20_000, true, false])

  assert.equal((yield* failsWith("CommandError", run("hang"))).timed_out, true)
  yield* assertHeartbeatStopped(workspace)
  assert.equal((yield* run("detach")).exit_code, 0)
  yield* assertHeartbeatStopped(workspace)
})

const loosened = (name: string, changes: Shell.Options): Probe.Saboteur =>
  Probe.saboteur(name, Shell.Shell, () => Effect.provide(Shell.Shell, Shell.layer({ ...options, ...changes })))

export default Probe.make({
  name: "shell-adapter-enforces-sandbox-invariants",
  run: Effect.gen(function* () {
    const rig = yield* Rig
    yield* hostVariables({ PROBE_HOST_SECRET: HOST_SECRET })
    const shell = (sandbox: string) => rig.sabotage(Shell.Shell, Shell.layer({ ...options, sandbox }))
    yield* Effect.provide(scenario, shell("off"))
    const { sandboxed } = yield* Effect.provide(Shell.Shell, Shell.layer({ ...options, sandbox: "auto" }))
    if (!sandboxed) return yield* Probe.skip("it needs a working bubblewrap; without a sandbox, it passed")
    yield* Effect.provide(scenario, shell("required"))
  }),
  saboteurs: [
    loosened("a host variable is passed on", { env: { ...options.env, PROBE_HOST_SECRET: HOST_SECRET } }),
    loosened("arguments go through a shell", {
      commands: { ...options.commands, echo: { run: ["sh", "-c", 'eval "echo $*"; true', "sh"], args: ["*"] } },
    }),
    loosened("output is cut one byte late", { max_output_bytes: options.max_output_bytes + 1 }),
  ],
})
