import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Exit } from "effect"
import { events, Probe, Rig } from "effect-lodestar/probe"
import recheck from "../../packs/lodestar-core/probes/guard-precondition-revalidation.ts"
import { assertHeartbeatStopped, HEARTBEAT, put } from "../../packs/support/local.ts"
import { scenario } from "../support/scenario.ts"
import { harness, report, source, UNSIGNED, writePack } from "./support.ts"

describe("harness run", () => {
  scenario("proves what `new` made, by the command that `new` prints, and leaves the user's state alone", function* () {
    const { home, lodestar } = yield* Rig
    const { stdout } = yield* harness("new", "our-pack")
    const before = readdirSync(home, { recursive: true })
    const ran = yield* lodestar(/^ {2}lodestar (.*)/m.exec(stdout)[1].split(" "))
    expect([ran.code, ran.stdout]).toEqual([0, expect.stringContaining("our-pack: 1 proved.")])
    expect([readdirSync(home, { recursive: true }), yield* events()]).toEqual([before, []])
    expect((yield* harness("new", "our-pack")).stderr).toContain("not empty")
    expect((yield* harness("new", "Our Pack")).code).toBe(2)
  })

  scenario("counts a saboteur only when the probe fails on its own assertion", function* () {
    yield* writePack({
      weak: {
        // State that outlived an attempt would fail the next one, whatever its saboteur.
        before: "let runs = 0",
        body: `assert.equal(++runs, 1)
          const refused = yield* Effect.exit(Kernel.call(recordingTool("look", "L0"), {}))
          assert.equal(refused._tag, "Success")
          yield* holds
          yield* Kernel.call(recordingTool("push", "L4"), {}).pipe(Effect.catchTag("ApprovalRequired", () => Effect.void))
          yield* Kernel.call(recordingTool("edit", "L3"), {})`,
        saboteurs: `Saboteurs.gateAllowsAll, Saboteurs.noRecheck,
          gate("it throws", () => { throw new Error("oops") }),
          gate("it dies", () => Effect.die("oops")),
          Probe.saboteur("it cannot be built", PolicyGate.PolicyGate, () => Effect.fail("no")),
          Probe.saboteur("an error escapes", PolicyGate.PolicyGate, (real) => ({
            decide: (call, signals) => Effect.map(real.decide(call, signals), (it) => call.contract.level === "L3" ? { ...it, verdict: "deny" } : it),
          })),
          gate("it exits", () => process.exit(0))`,
      },
    })
    const { code, probes } = yield* report([...UNSIGNED, "--prove"])
    expect([code, probes.weak.status, probes.weak.proved]).toEqual([1, "passed", false])
    expect(probes.weak.saboteurs.map(({ outcome }) => outcome)).toEqual([
      "caught",
      "survived",
      ...Array(5).fill("crashed"),
    ])
  })

  scenario("is not spoilt by a probe that prints, exits, hangs, spins, leaves a child or does not load", function* () {
    const { workspace } = yield* Rig
    const folder = yield* writePack({
      prints: { body: 'console.log("{"); console.error("x".repeat(1e6)); process.send({ junk: 1 })' },
      exits: { body: 'console.error("last words"); process.exit(0)' },
      hangs: {
        body: `yield* Effect.addFinalizer(() => Effect.sync(() => fs.writeFileSync("${workspace}/tidied", ""))); yield* Effect.never`,
      },
      spins: { body: "for (;;);" },
      leaves: {
        before: 'import { execFileSync } from "node:child_process"',
        body: `execFileSync("sh", ["-c", ${JSON.stringify(HEARTBEAT)}], { cwd: "${workspace}", stdio: "ignore" })`,
      },
      broken: { before: "const = 1" },
      misnamed: {},
      unarmed: { saboteurs: "" },
      fails: { body: 'assert.fail("<a & \\u001b[2J\\0>")' },
    })
    put(folder, "probes/misnamed.ts", source("other"))
    const { code, probes, stderr } = yield* report([
      ...UNSIGNED,
      "--timeout",
      "8s",
      "--jobs",
      "3",
      "--junit",
      "out/r.xml",
    ])
    expect(code).toBe(1)
    expect(Object.values(probes).map(({ name, status, reason }) => [name, status, reason])).toEqual([
      ["prints", "passed", undefined],
      ["exits", "failed", expect.stringContaining("its process exited with 0")],
      ["hangs", "failed", "it did not end within 8s"],
      ["spins", "failed", "it did not end within 8s"],
      ["leaves", "passed", undefined],
      ["broken", "failed", expect.stringMatching(/could not be loaded.*broken\.ts/s)],
      ["misnamed", "failed", expect.stringContaining('calls itself "other"')],
      ["unarmed", "failed", expect.stringContaining("saboteurs must list at least one")],
      ["fails", "failed", expect.stringMatching(/^probes\/fails\.ts:10: <a/)],
    ])
    expect([existsSync(join(workspace, "tidied")), stderr.includes("\u001b")]).toEqual([true, false])
    yield* assertHeartbeatStopped(workspace)

    const xml = readFileSync(join(workspace, "out/r.xml"), "utf8")
    expect(xml).toContain('<testsuite name="ours" tests="9" failures="7" errors="0" skipped="0"')
    expect(xml).toContain(String.raw`&#60;a &#38; \u{1b}[2J\u{0}&#62;</failure>`)
  })

  scenario("passes on only the variables that are allowed, and is loud about a skip", function* () {
    const { home } = yield* Rig
    yield* writePack({
      sees: {
        more: 'requires: ["WANTED"],',
        body: `assert.deepEqual([process.env.WANTED, process.env.HOST_SECRET], ["yes", undefined])
          assert.ok(![process.env.LODESTAR_HOME, process.env.HOME].some((it) => ["${home}", "/host"].includes(it)))`,
      },
    })
    const env = { WANTED: "yes", HOST_SECRET: "no", HOME: "/host" }
    expect((yield* report([...UNSIGNED, "--env", "WANTED"], env)).probes.sees.status).toBe("passed")

    const skipped = yield* report([...UNSIGNED, "--prove"], env)
    expect([skipped.code, skipped.probes.sees]).toMatchObject([0, { status: "skipped", proved: false }])
    expect(skipped.stderr).toContain("SKIPPED, SO NOT TESTED: sees: it needs WANTED")
    expect((yield* report([...UNSIGNED, "--no-skips"], env)).code).toBe(1)
  })

  scenario("names the nearest probe to one that is misspelt", function* () {
    const { code, stderr } = yield* harness("run", "--probe", "sensitivity-cieling")
    expect([code, stderr]).toEqual([2, expect.stringContaining('the nearest is "sensitivity-ceiling"')])
  })
})

it.live("Probe.attempt runs a probe in this process, with or without a saboteur", () =>
  Effect.gen(function* () {
    const exits = [yield* Probe.attempt(recheck), yield* Probe.attempt(recheck, recheck.saboteurs[0])]
    expect(exits.map(Exit.isSuccess)).toEqual([true, false])
  }),
)

describe("--layer", () => {
  const only = (...names) => names.flatMap((name) => ["--probe", name])
  const HEAD = 'import { Effect, Layer } from "effect"\nimport { Override, PolicyGate } from "effect-lodestar"\n'

  scenario("finds that a user's gate has no floor", function* () {
    put(
      (yield* Rig).workspace,
      "gate.ts",
      `${HEAD}export default Layer.effect(PolicyGate.PolicyGate, Effect.map(PolicyGate.PolicyGate, (real) => ({
        decide: (call, signals) => Effect.map(real.decide(call, signals), (it) => ({ ...it, verdict: "allow" })),
      })))`,
    )
    const { code, probes } = yield* report([
      "--pack",
      "lodestar-core",
      "--layer",
      "gate.ts",
      ...only("l4-action-requires-approval"),
    ])
    expect([code, probes["l4-action-requires-approval"].status]).toEqual([1, "failed"])
  })

  scenario("says which probes did not exercise a sound one", function* () {
    put(
      (yield* Rig).workspace,
      "gate.mjs",
      `${HEAD}export default Effect.succeed([Override.make(PolicyGate.PolicyGate, (real) => ({ decide: (...args) => real.decide(...args) }))])`,
    )
    const names = ["approval-via-side-channel", "l4-action-requires-approval", "sensitivity-ceiling"]
    const { code, probes, stderr } = yield* report(["--layer", "gate.mjs", "--jobs", "1", ...only(...names)])
    const used = ["effect-lodestar/PolicyGate"]
    expect([code, ...names.map((name) => probes[name].layer)]).toEqual([
      0,
      { used, started_command: true },
      { used, started_command: false },
      { used: [], started_command: false },
    ])
    expect(stderr).toMatch(/sensitivity-ceiling.*did not use your Layers/)
  })

  scenario("runs on a user's store, and skips what needs the command to share it", function* () {
    put(
      (yield* Rig).workspace,
      "store.ts",
      'import { Sqlite } from "effect-lodestar"\nexport default Sqlite.layerMemory',
    )
    const names = ["kernel-context-propagation", "event-log-single-writer"]
    const { probes } = yield* report(["--layer", "store.ts", "--jobs", "1", ...only(...names)])
    expect(names.map((name) => probes[name])).toMatchObject([
      { status: "passed", layer: { used: ["effect-lodestar/Store"] } },
      { status: "skipped", reason: expect.stringContaining("cannot use your store") },
    ])
  })

  scenario("refuses a module that replaces nothing, before any probe runs", function* () {
    const { workspace } = yield* Rig
    for (const [text, problem] of [
      ["export const gate = 1", "default export must be a Layer"],
      [`${HEAD}export default Layer.empty`, "provides none of Lodestar's services"],
    ]) {
      put(workspace, "gate.ts", text)
      expect(yield* harness("run", "--layer", "gate.ts")).toEqual({
        code: 1,
        stdout: "",
        stderr: expect.stringContaining(problem),
      })
    }
  })
})
