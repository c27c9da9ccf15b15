// What the proxy adds to a small call, and whether that grows. `npx jiti bench/proxy.ts [CALLS]`, after a build.
import assert from "node:assert/strict"
import { createHash } from "node:crypto"
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { join, resolve } from "node:path"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { BIN, compare, inTurns, millis, scratchFolder } from "./support/measure.ts"

const CALLS = Number(process.argv[2] ?? 20_000)
const WINDOW = CALLS / 20

const root = scratchFolder()
const workspace = join(root, "workspace")
mkdirSync(workspace)
const server = [
  process.execPath,
  createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js"),
  workspace,
]

/** No two calls carry the same text, so nothing is saved by storing content once. */
const note = (seed: string): string =>
  `Build ${createHash("sha256").update(seed).digest("hex").slice(0, 8)} passed, and the release notes are in the wiki.\n`

const connect = async (args: ReadonlyArray<string>, home = "") => {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [...args, ...server],
    cwd: workspace,
    env: { LODESTAR_HOME: join(root, home) },
    stderr: "ignore",
  })
  const client = new Client({ name: "bench", version: "1.0.0" })
  await client.connect(transport)
  await client.listTools()
  const call = (name: string, input: Record<string, string>) =>
    millis(async () => assert.notEqual((await client.callTool({ name, arguments: input })).isError, true))
  let calls = 0
  const next = () => ({ path: join(workspace, `${home}note-${++calls % 50}.txt`), content: note(`${home} ${calls}`) })
  return {
    read: () => {
      const { path, content } = next()
      writeFileSync(path, content)
      return call("read_text_file", { path })
    },
    write: () => call("write_file", next()),
    peakMegabytes: () =>
      Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${transport.pid}/status`, "utf8"))?.[1]) / 1024,
    bytesPerCall: async () => {
      await client.close()
      return statSync(join(root, home, "lodestar.db")).size / calls
    },
    close: () => client.close(),
  }
}
const proxy = (home: string) => connect([BIN, "proxy", "--"], home)

for (const [kind, target] of [
  ["read", "at most 2"],
  ["write", "at most 2.5"],
] as const) {
  const relay = await connect([resolve("bench/support/relay.mjs"), join(root, "relay.log")])
  const governed = await proxy(kind)
  const [plain = 0, ours = 0] = await inTurns(2 * WINDOW, relay[kind], governed[kind])
  compare(`A small ${kind}, against a relay that syncs one append`, ours, plain, target)
  console.log(`  stored: ${Math.round(await governed.bytesPerCall())} bytes a call (target: at most 4096)`)
  await relay.close()
}

const [young, old] = [await proxy("young"), await proxy("old")]
await inTurns(WINDOW, young.read)
await inTurns(CALLS - WINDOW, old.read)
const [early = 0, late = 0] = await inTurns(WINDOW, young.read, old.read)
compare(`Calls ${CALLS - WINDOW} to ${CALLS}, against ${WINDOW} to ${2 * WINDOW}`, late, early, "at most 1.2")
console.log(`  peak resident: ${Math.round(old.peakMegabytes())} MB (target: under 200)`)
await Promise.all([young.close(), old.close()])
