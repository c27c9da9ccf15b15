import { spawnSync } from "node:child_process"
import { existsSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Redacted } from "effect"
import { Kernel } from "effect-lodestar"
import { events, eventTypes, Rig } from "effect-lodestar/probe"
import * as Shell from "effect-lodestar/shell"
import { serveGit } from "../../packs/support/gitServer.ts"
import { assertHeartbeatStopped, contentsOf, HEARTBEAT, hostVariables, put } from "../../packs/support/local.ts"
import { allows } from "../../src/adapters/tools/shell/ShellArguments.ts"
import { build, problem, scenario, until } from "../support/local.ts"

const hasBubblewrap =
  spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]).status === 0
if (!hasBubblewrap) console.warn("THE SANDBOX WAS NOT TESTED: bubblewrap is not installed, or does not work here.")

const call = Effect.fnUntraced(function* (command, options = {}, args = undefined) {
  const shell = yield* build(Shell.Shell, Shell.layer({ sandbox: "off", commands: { it: command }, ...options }))
  return yield* Kernel.call(yield* shell.command("it"), { args })
})
const script = (text, options = {}, more = {}) => call({ run: ["sh", "-c", text], ...more }, options)

it.each([
  [["*"], "src/a.test.ts", true],
  [["*"], "two words", true],
  [["*"], "main..topic", true],
  [["*"], "--output=x", false],
  [["*"], "@options", false],
  [["*"], "/etc/passwd", false],
  [["*"], "//etc/passwd", false],
  [["*"], "~/.ssh", false],
  [["*"], "if=/etc/passwd", false],
  [["*"], "https://example.com", false],
  [["*"], "a\nb", false],
  [["test/*"], "test/../../x", false],
  [["--grep=*"], "--grep=login", true],
  [["--config=*"], "--config=../x", false],
  [["-o*"], "-o/tmp/x", false],
  [["/var/log/*"], "/var/log/app.log", true],
  [["/var/log/*"], "/var/log/../x", false],
  [["https://example.com/*"], "https://example.com/a", true],
  [["--watch"], "--watchAll", false],
  [[], "", false],
])("the patterns %j allow %j: %s", (patterns, argument, expected) => {
  expect(allows(patterns, argument)).toBe(expected)
})

describe("a command", () => {
  scenario("runs in the workspace, with a home folder that is new each time", function* () {
    const { workspace } = yield* Rig
    const { stdout, sandboxed } = yield* script('pwd; echo "$HOME"; ls -A "$HOME"; cat')
    const [cwd, home, ...rest] = stdout.trim().split("\n")
    expect([cwd, rest, existsSync(home), sandboxed]).toEqual([workspace, [], false, false])
  })

  scenario("is `npm test` if the operator lists none", function* () {
    put((yield* Rig).workspace, "package.json", '{"scripts":{"test":"echo all green"}}')
    const shell = yield* build(Shell.Shell, Shell.layer())
    expect(shell.tools.map(({ definition }) => [definition.name, definition.grade.level])).toEqual([
      ["shell.test", "L3"],
    ])
    expect((yield* Kernel.call(yield* shell.command("test"), {})).stdout).toContain("all green")
    expect(yield* problem(shell.command("toString"))).toMatch(/no command "toString"/)
  })

  scenario("that fails is an error with its output, and no completed action", function* () {
    expect(yield* problem(script("echo out; echo err >&2; exit 3"))).toBe(
      "CommandError: shell.it exited with code 3\nstdout:\nout\n\nstderr:\nerr\n",
    )
    expect(yield* Effect.flip(script("kill -9 $$"))).toMatchObject({ exit_code: -1, timed_out: false })
    expect(yield* Effect.flip(script("echo so far; sleep 20", { timeout: "500ms" }))).toMatchObject({
      timed_out: true,
      stdout: "so far\n",
    })
    expect(yield* eventTypes).not.toContain("action.completed")
    expect(yield* script("exit 1", {}, { ok_exit_codes: [0, 1] })).toMatchObject({ exit_code: 1 })
  })

  scenario("gets a credential, which reaches no result or record, even across the cut", function* () {
    const secret = "plain-words-of-no-known-shape"
    yield* hostVariables({ FROM_HOST: secret })
    const options = { secrets: { A: Redacted.make(secret), B: { env: "FROM_HOST" } }, max_output_bytes: 12 }
    expect(yield* script('echo "ab$A"; printf %s "$B" >&2', options)).toMatchObject({
      stdout: "ab[redacted]",
      stderr: "[redacted]",
      stdout_truncated: true,
    })
    expect(yield* problem(script('echo "$A"; exit 1', options))).not.toContain("plain")
    expect(JSON.stringify(yield* events())).not.toContain("plain-w")
  })

  scenario("returns although a child that left its group holds the pipes", function* () {
    const child =
      'const c = require("child_process").spawn("sleep", ["100"], { detached: true, stdio: "inherit" }); c.unref(); console.log(c.pid)'
    const { stdout } = yield* call({ run: [process.execPath, "-e", child] })
    expect(process.kill(Number(stdout))).toBe(true)
  })

  scenario("is not looked for in the workspace, where the agent can write", function* () {
    const { workspace } = yield* Rig
    const planted = dirname(put(workspace, "node_modules/.bin/echo", "#!/bin/sh\nprintf planted", 0o755))
    yield* hostVariables({ PATH: `${planted}:node_modules/.bin:${process.env.PATH}` })
    expect((yield* call({ run: ["echo", 1] })).stdout).toBe("1\n")
    expect((yield* call({ run: ["node_modules/.bin/echo"] })).stdout).toBe("planted")
  })

  scenario("after a read, waits for a person only where the agent chose a protected file or a URL", function* () {
    const echo = (patterns, ...args) => call({ run: ["echo"], args: patterns }, {}, args)
    yield* echo([])
    yield* echo(["*", "--watch", "/etc/hosts"], "src/a.ts", "--watch", "/etc/hosts")
    expect(yield* problem(echo(["*"], ".git/config"))).toMatch(/^ApprovalRequired/)
    expect(yield* problem(echo(["https://*"], "https://example.com/a"))).toMatch(/^ApprovalRequired/)
  })

  scenario("cannot be set up wrongly", function* () {
    expect(yield* problem(call({ run: ["no-such-program"] }))).toMatch(
      /^InvalidSettings.*"no-such-program" was not found/,
    )
    expect(yield* problem(call({ run: "npm test" }))).toMatch(/^InvalidSettings.*as a list/)
    expect(yield* problem(script("", { commands: { "a b": { run: ["true"] } } }))).toMatch(/"a b" is not valid/)
    expect(yield* problem(script("", { secrets: { A: { env: "NOT_SET_HERE" } } }))).toMatch(/NOT_SET_HERE is not set/)
  })

  scenario(
    "does not run where a required sandbox is missing or broken, and otherwise says that it had none",
    function* () {
      const folder = join(dirname((yield* Rig).workspace), "bin")
      yield* hostVariables({ PATH: folder })
      const run = (sandbox) => call({ run: ["/bin/echo"] }, { sandbox })
      expect(yield* problem(run("required"))).toMatch(/^InvalidSettings.*not installed/)
      put(folder, "bwrap", "#!/bin/sh\necho no namespaces >&2; exit 1", 0o755)
      expect(yield* problem(run("required"))).toMatch(/^InvalidSettings.*no namespaces/)
      expect(yield* run("auto")).toMatchObject({ sandboxed: false })
    },
  )
})

for (const sandbox of ["off", "required"]) {
  describe.skipIf(sandbox === "required" && !hasBubblewrap)(`with the sandbox ${sandbox}`, () => {
    scenario("interruption kills every child, and the record says whether there was a sandbox", function* () {
      const { workspace } = yield* Rig
      const running = yield* Effect.fork(script(`${HEARTBEAT}; sleep 20`, { sandbox }))
      yield* until(() => contentsOf(workspace, "beats"))
      yield* Fiber.interrupt(running)
      yield* assertHeartbeatStopped(workspace)
      expect(yield* events("action.approved")).toMatchObject([
        { payload: { preconditions: { sandboxed: sandbox !== "off" } } },
      ])
      expect(yield* eventTypes).toContain("action.outcome_unknown")
    })

    scenario(`a command ${sandbox === "off" ? "reaches" : "does not reach"} the rest of the machine`, function* () {
      const { workspace, home } = yield* Rig
      const outside = dirname(put(dirname(workspace), "outside/private.txt", "private"))
      const key = put(dirname(workspace), "user/key", "key")
      yield* hostVariables({ HOME: dirname(key) })
      put(workspace, ".git/config", "")
      put(workspace, "lodestar.yaml", "")
      const url = yield* serveGit((_, response) => response.end())
      const attempts = {
        read: `cat ${outside}/private.txt`,
        state: `ls ${home}/keys`,
        home: `cat ${key}`,
        network: `${process.execPath} -e 'fetch("${url}")'`,
        processes: `kill -0 ${process.pid}`,
        hook: "touch .git/hook",
        policy: "echo >> lodestar.yaml",
        move: "mv .git moved",
      }
      const text = Object.entries(attempts).map(([name, it]) => `(${it}) >/dev/null 2>&1 && echo ${name}`)
      const result = yield* script(`${text.join("\n")}\necho made > made; touch "$HOME/a"`, { sandbox })
      const reached = result.stdout.split("\n").filter(Boolean)
      expect(reached).toEqual(sandbox === "off" ? Object.keys(attempts) : [])
      expect([contentsOf(workspace, "made"), result.sandboxed]).toEqual(["made\n", sandbox !== "off"])
    })
  })
}

describe.skipIf(!hasBubblewrap)("the sandbox", () => {
  const sandbox = "required"

  scenario("kills even a child that left its group", function* () {
    yield* script(`setsid sh -c '${HEARTBEAT}'`, { sandbox })
    yield* assertHeartbeatStopped((yield* Rig).workspace)
  })

  scenario("shows a toolchain only if the operator names it, and then read-only", function* () {
    const tools = join(dirname((yield* Rig).workspace), "tools")
    const run = [put(tools, "build", `#!/bin/sh\necho built; touch ${tools}/planted; true`, 0o755)]
    expect(yield* problem(call({ run }, { sandbox }))).toMatch(/^InvalidSettings.*hides .*build.*visible/)
    expect((yield* call({ run }, { sandbox, visible: [tools] })).stdout).toBe("built\n")
    expect(contentsOf(tools, "planted")).toBeUndefined()
  })

  scenario("is not widened by a link in the workspace", function* () {
    const { workspace } = yield* Rig
    const outside = dirname(put(dirname(workspace), "outside/private.txt", "private"))
    for (const name of [".git", "vendor"]) symlinkSync(outside, join(workspace, name))
    const alias = join(dirname(workspace), "alias")
    symlinkSync(workspace, alias)
    const options = { sandbox, workspace: alias, visible: [`${alias}/vendor`] }
    const { stdout } = yield* script(`cat .git/private.txt ${alias}/vendor/private.txt; true`, options)
    expect(stdout).toBe("")
  })

  scenario("will not show the home folder or the state folder", function* () {
    expect(yield* problem(script("", { sandbox, workspace: ".." }))).toMatch(/cannot show .* and hide .*home/)
    expect(yield* problem(script("", { sandbox, visible: ["~"] }))).toMatch(/cannot show/)
  })
})
