import { spawnSync } from "node:child_process"
import { mkdirSync, symlinkSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { expect } from "@effect/vitest"
import { Rig } from "effect-lodestar/probe"
import { put } from "../../packs/support/local.ts"
import { scenario } from "../support/scenario.ts"
import { writePack } from "./support.ts"

scenario("one line registers a pack in a user's own suite", function* () {
  const { workspace, launch } = yield* Rig
  mkdirSync(join(workspace, "node_modules"))
  symlinkSync(resolve("."), join(workspace, "node_modules/effect-lodestar"))
  yield* writePack({
    sound: {},
    weak: { saboteurs: "Saboteurs.noRecheck" },
    absent: { body: 'yield* Probe.skip("it needs a unicorn")' },
  })
  const line = 'describePack("./ours", { allowUnsigned: true, prove: true })'
  put(workspace, "ours.test.ts", `import { describePack } from "effect-lodestar/vitest"\n${line}\n`)

  const { stdout } = spawnSync(resolve("node_modules/.bin/vitest"), ["run", "--reporter=json"], {
    cwd: workspace,
    env: { ...launch.env, PATH: dirname(process.execPath) },
    encoding: "utf8",
  })
  const results = JSON.parse(stdout).testResults[0].assertionResults
  expect(results.map(({ title, status, failureMessages }) => [title, status, ...failureMessages])).toEqual([
    ["sound", "passed"],
    ["weak", "failed", expect.stringContaining("it still passes when preconditions are not rechecked")],
    ["absent", "skipped"],
  ])
})
