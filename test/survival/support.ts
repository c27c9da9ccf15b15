import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, readFileSync, realpathSync, renameSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"
import { Effect, Random, Redacted } from "effect"
import { Authority, Signature } from "effect-lodestar"
import { build } from "esbuild"
import { onTestFinished } from "vitest"

/** Both are set by scripts/survival.ts. */
const IS_LONG = process.env.LODESTAR_TEST_SURVIVAL === "long"
export const SEED = Number(process.env.LODESTAR_TEST_SEED ?? 1)

export const sized = (short, long) => (IS_LONG ? long : short)
export const PATIENCE = sized(180_000, 1_800_000)

export const report = (name, figures) => {
  if (IS_LONG) process.stdout.write(`${name}: ${JSON.stringify(figures)}\n`)
}

export const dice = (seed) => {
  const random = Random.make(seed)
  const next = () => Effect.runSync(random.next)
  const below = (count) => Math.floor(next() * count)
  return { below, chance: (odds) => next() < odds, pick: (items) => items[below(items.length)] }
}

export const count = (tally, name, by = 1) => {
  tally[name] = (tally[name] ?? 0) + by
}

export const scratchFolder = () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "lodestar-survival-")))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

const privateKey = Effect.runSync(Signature.newPrivateKey)
export const approver = Signature.signer(privateKey)

/** `write` (L3) runs freely. `send` and `post` (L4) need a grant. */
export const POLICY = {
  extends: "default",
  rules: [{ tool: "write", then: "allow" }],
  approvers: [{ name: "tester", key: approver.key, authority: Authority.FULL }],
}

/** Where agents keep their state, and the file in which their tools leave their effects. */
export const newSite = (more = {}) => {
  const folder = scratchFolder()
  return { folder, home: join(folder, "home"), effects: join(folder, "effects"), policy: POLICY, ...more }
}

export const effectsAt = ({ effects }) =>
  readFileSync(effects, { encoding: "utf8", flag: "a+" })
    .split("\n")
    .filter(Boolean)
    .map((line) => line.trim().split(" "))
    .map(([action, tool, token]) => ({ action, tool, token }))

// Inside the checkout, so that the bundle finds SQLite's binding.
const AGENT = resolve(".cache/survival/agent.cjs")

/** Other workers may be starting agents from the file, so it is replaced in one step. */
const bundleAgent = async () => {
  const draft = `${AGENT}.${process.pid}`
  await build({
    entryPoints: ["test/survival/agent.ts"],
    outfile: draft,
    bundle: true,
    platform: "node",
    conditions: ["lodestar-source"],
    external: ["better-sqlite3", "pg-native", "@parcel/watcher"],
    minifyWhitespace: true,
    minifySyntax: true,
    logLevel: "error",
  })
  renameSync(draft, AGENT)
  return AGENT
}

let bundled: Promise<string> | undefined
const agentProgram = () => {
  bundled ??= bundleAgent()
  return bundled
}

/** Starts agent.ts, behind the words of `site.prefix` if there are any. `ask` runs one of its commands. */
export const startAgent = async (site) => {
  const settings = JSON.stringify({ ...site, privateKey: Redacted.value(privateKey) })
  const [program, ...words] = [...(site.prefix ?? []), process.execPath, await agentProgram(), settings]
  const env = { PATH: process.env.PATH, HOME: site.folder }
  const child = spawn(program, words, { env, stdio: ["ignore", "pipe", "inherit", "ipc"] })
  const closed = once(child, "close")
  const kill = () => {
    child.kill("SIGKILL")
    return closed
  }
  onTestFinished(kill)
  const ask = async (command, ...args) => {
    child.send([command, ...args])
    const [answer] = await Promise.race([once(child, "message"), closed.then(() => ["the agent has died"])])
    return answer
  }
  return { ask, kill, closed, child }
}
