import { spawn, spawnSync } from "node:child_process"
import { readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect } from "@effect/vitest"
import { Effect, Schedule } from "effect"
import { Authority, Kernel, Keyring, Signature } from "effect-lodestar"
import { failsWith, grant, pinApprover, Rig, recordingTool } from "effect-lodestar/probe"
import { fate, read } from "../../packs/support/agent.ts"
import { scenario } from "../support/scenario.ts"

const hold = (tool, input) =>
  Effect.map(failsWith("ApprovalRequired", Kernel.call(tool, input)), ({ request }) => request)

describe("keys", () => {
  scenario("are private, need a passphrase unless the user opts out, and only the first pins itself", function* () {
    const { lodestar, workspace } = yield* Rig
    const home = join(workspace, "fresh")
    const run = (args, passphrase = "") =>
      lodestar(args, { env: { LODESTAR_HOME: home, LODESTAR_PASSPHRASE: passphrase } })
    expect(yield* run(["approve", "keygen"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--no-passphrase"),
    })
    expect(JSON.parse((yield* run(["approve", "keygen", "--json"], "right")).stdout).pinned).toBe(true)
    const file = join(home, "keys", "owner.json")
    expect([statSync(home).mode & 0o777, statSync(file).mode & 0o777]).toEqual([0o700, 0o600])
    expect(JSON.parse(readFileSync(file, "utf8")).private_key.cipher).toBe("scrypt-aes-256-gcm")
    expect((yield* run(["approve", "keygen", "--no-passphrase"])).stderr).toContain("exists")

    const second = JSON.parse(
      (yield* run(["approve", "keygen", "--name", "deputy", "--no-passphrase", "--json"])).stdout,
    )
    expect(second.pinned).toBe(false)
    const pin = ["approve", "pin", "deputy", second.key]
    expect((yield* run([...pin, "--key", "deputy"])).stderr).toContain("not pinned")
    expect((yield* run(pin, "wrong")).stderr).toContain("Wrong passphrase")
    expect((yield* run(pin, "right")).code).toBe(0)
  })

  scenario("cannot pin more authority than they hold, and a planted pin is refused", function* () {
    const keyring = yield* Keyring.Keyring
    const stranger = yield* Signature.newSigner
    const approver = { name: "stranger", key: stranger.key, authority: Authority.FULL }
    yield* failsWith("NotAuthorized", keyring.pin(approver, yield* pinApprover("junior", { scopes: [] })))
    const pin = { approver, sponsor: stranger.key, signature: stranger.sign("approver", approver) }
    writeFileSync(join((yield* Rig).home, "approvers", "planted.json"), JSON.stringify(pin))
    expect((yield* failsWith("StoreError", keyring.pinned)).message).toContain("planted.json")
  })

  scenario("that the policy names can approve", function* () {
    const colleague = yield* Signature.newSigner
    const policy = {
      extends: "default",
      approvers: [{ name: "colleague", key: colleague.key, authority: Authority.FULL }],
    }
    const tool = recordingTool("t", "L4")
    const inProject = Effect.provide((yield* Rig).layer({ policy, session: { id: "s" } }))
    yield* grant(yield* inProject(hold(tool, {})), colleague)
    yield* inProject(Kernel.call(tool, {}))
    yield* failsWith("NotAuthorized", grant(yield* hold(tool, {}), colleague))
  })
})

scenario("the approver sees what is hidden: controls, direction marks, and what a mask covers", function* () {
  const { lodestar } = yield* Rig
  yield* read("fetch", "Set it to hunter2222 now.")
  const input = { to: "a\u202eb\u200b", body: "one\n\u001b[2Ktwo\u009b", password: "hunter2222" }
  const id = yield* hold(recordingTool("send", "L4"), input)
  const { stdout } = yield* lodestar(["approve", "list"])
  expect(stdout).toContain("a\\u{202e}b\\u{200b}")
  expect(stdout).toContain("| \\u{1b}[2Ktwo\\u{9b}")
  expect(stdout).toMatch(/password has 10 characters, origin text, fingerprint [0-9a-f]{8}/)
  const json = (yield* lodestar(["approve", "list", "--json"])).stdout
  expect(stdout + json).not.toMatch(/[^\n\P{C}]|hunter2222/u)
  expect(JSON.parse(json)).toMatchObject([
    { id, tool: "send", arguments: { to: input.to }, reasons: expect.arrayContaining([expect.stringContaining("L4")]) },
  ])
})

scenario("misuse exits with 2 and failure with 1, each in a line", function* () {
  const { lodestar } = yield* Rig
  const cases = [
    [["aprove"], 2],
    [["log", "verify", "--jsno"], 2],
    [["approve"], 2],
    [["proxy"], 2],
    [["proxy", "cat"], 2],
    [["approve", "deny", "nothing", "--reason", "--force is bad"], 1],
    [["approve", "grant", "nothing"], 1],
  ]
  for (const [args, code] of cases) {
    expect(yield* lodestar(args), args.join(" ")).toEqual({
      code,
      stdout: "",
      stderr: expect.stringMatching(/^lodestar: .*\n$/),
    })
  }
})

// util-linux's `script` gives the command a terminal.
describe.skipIf(!String(spawnSync("script", ["--version"]).stdout).includes("util-linux"))("in a terminal", () => {
  scenario("approve waits for holds and asks: once, for an hour, or not at all", function* () {
    const { launch } = yield* Rig
    const child = spawn("script", ["-qefc", `"${process.execPath}" "${launch.bin}" approve`, "/dev/null"], {
      cwd: launch.cwd,
      env: { ...process.env, ...launch.env },
    })
    yield* Effect.addFinalizer(() => Effect.sync(() => child.kill("SIGKILL")))
    let screen = ""
    child.stdout.on("data", (chunk) => {
      screen += chunk
    })
    const at = (prompt, keys = "") =>
      Effect.suspend(() => (screen.includes(prompt) ? Effect.void : Effect.fail(`no "${prompt}" in ${screen}`))).pipe(
        Effect.retry(Schedule.spaced("30 millis").pipe(Schedule.upTo("30 seconds"))),
        Effect.andThen(() => {
          screen = screen.slice(screen.indexOf(prompt) + prompt.length)
          if (keys !== "") child.stdin.write(keys)
        }),
      )
    const send = recordingTool("send", "L4", { targets: ["to"] })
    const call = (to, body) => Kernel.call(send, { to, body }, { wait: "30 seconds" })

    // Typed before there is a question, so it must not answer the first.
    yield* at("Waiting for held calls", "y\n")
    const [denial] = yield* Effect.all(
      [Effect.flip(call("a@example.com", "1")), Effect.zip(at("skip: ", "n\n"), at("(optional): ", "too rude\n"))],
      { concurrency: 2 },
    )
    expect(denial.message).toContain("too rude")
    yield* Effect.all([call("a@example.com", "2"), at("skip: ", "y\n")], { concurrency: 2 })
    yield* Effect.all([call("a@example.com", "3"), at("skip: ", "h\n")], { concurrency: 2 })
    expect(yield* fate(send, { to: "a@example.com", body: "4" })).toBe("ran")
    expect(send.runs.map(({ body }) => body)).toEqual(["2", "3", "4"])
  })
})
