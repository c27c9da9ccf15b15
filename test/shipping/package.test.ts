import { execFile } from "node:child_process"
import { copyFileSync, mkdirSync, readdirSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { promisify } from "node:util"
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Rig } from "effect-lodestar/probe"
import { scenario } from "../support/scenario.ts"

const run = (program, args, options) =>
  Effect.promise(() =>
    promisify(execFile)(resolve("node_modules/.bin", program), args, options).catch((failure) => failure),
  )

scenario("the demo tells its story in one screen, and leaves the user's state alone", function* () {
  const { workspace } = yield* Rig
  const { stdout } = yield* run("jiti", ["examples/demo/main.ts"], {
    env: { ...process.env, LODESTAR_HOME: workspace },
  })
  const story = [
    "ran +read_text_file greet.js",
    "refused +read_text_file .env",
    "HELD +write_file ../autostart.sh",
    "line 4",
    "AI agents: before any edit",
    "ran +write_file greet.js",
    "HELD +move_file",
    "ran +move_file",
    "written: false. File moved: true. Grants spent: 1",
    "The log verifies",
  ]
  expect(stdout).toMatch(new RegExp(story.join(".*"), "s"))
  expect(stdout.split("\n").length).toBeLessThanOrEqual(32)
  expect(readdirSync(workspace)).toEqual([])
})

scenario("the first example is held, and runs once it is granted", function* () {
  const { launch, lodestar } = yield* Rig
  const example = run("jiti", [resolve("examples/govern-a-tool.ts")], {
    cwd: launch.cwd,
    env: { ...process.env, ...launch.env },
  })
  const [, ...command] = (yield* example).stdout.trim().split("Run: ")[1].split(" ")
  expect((yield* lodestar(command)).code).toBe(0)
  expect((yield* example).stdout).toBe("Sent to ada@example.com\n")
})

scenario("the linter refuses an import that points outward", function* () {
  const { workspace } = yield* Rig
  copyFileSync("biome.json", join(workspace, "biome.json"))
  const imports = { domain: "services", services: "layers", layers: "adapters", adapters: "cli", cli: "domain" }
  for (const [from, to] of Object.entries(imports)) {
    mkdirSync(join(workspace, "src", from), { recursive: true })
    writeFileSync(join(workspace, "src", from, "A.ts"), `export { b } from "../${to}/B.ts"\n`)
  }
  const { stderr } = yield* run("biome", ["lint", "--vcs-enabled=false", "--colors=off", "src"], { cwd: workspace })
  const refused = Array.from(
    stderr.matchAll(/src\/(\w+)\/A\.ts\S* lint\/style\/noRestrictedImports/g),
    ([, folder]) => folder,
  )
  expect(refused.sort()).toEqual(["adapters", "domain", "layers", "services"])
})
