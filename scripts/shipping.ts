// Installs the package as users do, from a tarball and from a git URL, and tries each. It needs the npm registry.
//   npm run shipping -- [tarball] [git] [promise] [effect4] [langgraph] [smoke] [--compile]
// Without --compile, SQLite's binding is the checkout's own, which saves minutes. The git URL is that of HEAD.
// `promise` and `effect4` try the Promise API without Effect and beside Effect 4. `langgraph` needs micromamba.
// `smoke` is the short version for CI: it unpacks the current build beside the checkout's dependencies, offline.
// @effect-diagnostics processEnv:off
import { execFileSync } from "node:child_process"
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { tmpdir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { pathToFileURL } from "node:url"
import { parseArgs } from "node:util"
import manifest from "../package.json" with { type: "json" }
import * as Trials from "./shipping-trials.ts"

const { values, positionals } = parseArgs({ options: { compile: { type: "boolean" } }, allowPositionals: true })

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "lodestar-shipping-")))
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }))

const step = async (name: string, work: () => unknown): Promise<void> => {
  console.log(`== ${name}`)
  await work()
}

const run = (cwd: string, program: string, ...args: ReadonlyArray<string>): void =>
  void execFileSync(program, args, { cwd, stdio: ["ignore", "inherit", "inherit"] })

/** better-sqlite3's own installer takes a binding from this folder before it downloads or compiles one. */
const offerBinding = (): void => {
  const root = dirname(createRequire(import.meta.url).resolve("better-sqlite3/package.json"))
  const target = `node-v${process.versions.modules}-${process.platform}-${process.arch}`
  const archive = join(scratch, `better-sqlite3-v${manifest.dependencies["better-sqlite3"]}-${target}.tar.gz`)
  run(root, "tar", "-czf", archive, "--hard-dereference", "build/Release/better_sqlite3.node")
  process.env.npm_config_better_sqlite3_local_prebuilds = scratch
}

const install = (folder: string, ...packages: ReadonlyArray<string>): void =>
  run(folder, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", "--loglevel=error", ...packages)

const asWeHaveIt = (...names: ReadonlyArray<keyof typeof manifest.devDependencies>): Array<string> =>
  names.map((name) => `${name}@${manifest.devDependencies[name]}`)

const emptyProject = (name: string, fields: object = { private: true }): string => {
  const folder = join(scratch, name)
  mkdirSync(folder)
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module", ...fields }))
  return folder
}

/** An empty project with the package in it, and none of our development dependencies. */
const projectWith = (name: string, source: string): string => {
  const folder = emptyProject(name)
  install(folder, source, ...asWeHaveIt("effect"))
  return folder
}

/** Like `projectWith`, but the package's dependencies are links to the checkout's. */
const linkedProjectWith = (project: string, tarball: string): string => {
  const folder = join(scratch, project)
  const installed = join(folder, "node_modules", manifest.name)
  mkdirSync(installed, { recursive: true })
  run(installed, "tar", "-xzf", tarball, "--strip-components=1")
  const link = (target: string, name: string): void => {
    const path = join(folder, "node_modules", name)
    mkdirSync(dirname(path), { recursive: true })
    symlinkSync(target, path)
  }
  for (const name of [...Object.keys(manifest.dependencies), "effect"]) link(resolve("node_modules", name), name)
  link(join(installed, manifest.bin.lodestar), ".bin/lodestar")
  return folder
}

/** Makes the tarball, lints it and gives its path. */
const pack = async (...flags: ReadonlyArray<string>): Promise<string> => {
  await step("npm pack", () => run(".", "npm", "pack", "--loglevel=error", "--pack-destination", scratch, ...flags))
  const tarball = join(scratch, readdirSync(scratch).find((name) => name.endsWith(".tgz")) ?? "")
  await step("publint", () => run(".", resolve("node_modules/.bin/publint"), "run", tarball, "--strict"))
  return tarball
}

/** The tarball of a fresh build. */
const built = ((): (() => Promise<string>) => {
  let tarball: Promise<string> | undefined
  return () => (tarball ??= pack())
})()

const tryOut = async (folder: string): Promise<void> => {
  await step("The command governs a server", () => Trials.governsAServer(folder))
  await step("An Effect program runs", () => Trials.runsAProgram(folder))
}

const typeCheck = (folder: string): Promise<void> =>
  step("It type-checks, as does an import of each export", () => {
    install(folder, ...asWeHaveIt("@types/node", "@effect/ai", "@effect/vitest", "vitest", "vite"))
    Trials.typeChecks(folder)
  })

const WAYS: Readonly<Record<string, () => Promise<void>>> = {
  tarball: async () => {
    const tarball = await built()
    await step("Are the types wrong", () =>
      run(
        ".",
        resolve("node_modules/.bin/attw"),
        tarball,
        "--profile",
        "esm-only",
        "--no-definitely-typed",
        "--format=table-flipped",
      ),
    )
    const folder = projectWith("tarball", tarball)
    await tryOut(folder)
    await step("The first-party probes pass", () => Trials.passesItsProbes(folder))
    await step("A scaffolded pack is proved by the harness", () => Trials.provesANewPack(folder))
    await typeCheck(folder)
    await step("And by vitest", () => Trials.provesItUnderVitest(folder))
  },
  git: async () => {
    const head = execFileSync("git", ["rev-parse", "HEAD"], { encoding: "utf8" }).trim()
    const url = `git+${pathToFileURL(resolve("."))}#${head}`
    console.log(`== npm install ${url}`)
    const folder = projectWith("git", url)
    await tryOut(folder)
    await typeCheck(folder)
  },
  promise: async () => {
    const folder = emptyProject("promise")
    install(folder, await built(), ...asWeHaveIt("ai", "zod", "@types/node"))
    await step("A Vercel AI SDK agent is governed", () =>
      Trials.governsAVercelAgent(folder, `${manifest.name}/promise`),
    )
  },
  // Our peer dependency conflicts with Effect 4, so this follows the steps in docs/any-agent.md.
  effect4: async () => {
    const dependencies = { effect: "3", [manifest.name]: `file:${await built()}` }
    const wrapper = emptyProject("lodestar", { name: "lodestar", version: "1.0.0", main: "index.js", dependencies })
    for (const file of ["index.js", "index.d.ts"]) {
      writeFileSync(join(wrapper, file), `export * from "${manifest.name}/promise"\n`)
    }
    const folder = emptyProject("effect4")
    install(folder, "effect@4", ...asWeHaveIt("ai", "zod", "@types/node"))
    install(folder, "--install-links", wrapper)
    await step("The same, beside Effect 4", () => Trials.governsAVercelAgent(folder, "lodestar"))
  },
  langgraph: async () => {
    const folder = linkedProjectWith("langgraph", await built())
    const prefix = join(scratch, "python")
    run(".", "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", "langgraph")
    await step("A LangGraph agent is governed", () => Trials.governsALangGraphAgent(folder, join(prefix, "bin/python")))
  },
  smoke: async () => {
    const folder = linkedProjectWith("smoke", await pack("--ignore-scripts"))
    await tryOut(folder)
    await step("A scaffolded pack is proved by the harness", () => Trials.provesANewPack(folder))
  },
}

if (!values.compile) offerBinding()
for (const name of positionals.length > 0 ? positionals : ["tarball", "git", "promise", "effect4", "langgraph"]) {
  const way = WAYS[name]
  if (way === undefined) throw new Error(`"${name}" is not one of: ${Object.keys(WAYS).join(", ")}`)
  await way()
}
console.log("The package installs and works.")
