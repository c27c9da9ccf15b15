import assert from "node:assert/strict"
import { createHash } from "node:crypto"
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { millis, scratchFolder } from "./measure.ts"

export const root = scratchFolder()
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

/** The official client, connected to the filesystem server. `between` are Node's arguments for a program between them. */
export const connect = async (between: ReadonlyArray<string>, home = "") => {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: between.length === 0 ? server.slice(1) : [...between, ...server],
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
  const readText = (text?: string) => {
    const { path, content } = next()
    writeFileSync(path, text ?? content)
    return call("read_text_file", { path })
  }
  const processFile = (name: string): string => readFileSync(`/proc/${transport.pid}/${name}`, "utf8")
  return {
    readText,
    read: () => readText(),
    write: () => call("write_file", next()),
    peakMegabytes: () => Number(/VmHWM:\s*(\d+)/.exec(processFile("status"))?.[1]) / 1024,
    /** User and system time so far, which Linux counts in hundredths of a second. */
    cpuMillis: () => {
      const [user, system] = processFile("stat").split(") ")[1]?.split(" ").slice(11) ?? []
      return (Number(user) + Number(system)) * 10
    },
    mainThreadMillis: () => Number(processFile("schedstat").split(" ")[0]) / 1e6,
    bytesPerCall: async () => {
      await client.close()
      return statSync(join(root, home, "lodestar.db")).size / calls
    },
    close: () => client.close(),
  }
}
