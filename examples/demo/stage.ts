import { execFile } from "node:child_process"
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"

const bin = fileURLToPath(new URL("../../dist/bin/lodestar.js", import.meta.url))
const server = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js")

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "lodestar-demo-")))
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }))

/** The server may touch all of this folder. The agent's project is one part of it. */
export const files = join(scratch, "files")
export const project = join(files, "project")

// Nothing is inherited, so the user's own state folder, database and keys are out of reach.
const env = { LODESTAR_HOME: join(scratch, "state") }

export const create = (contents: Readonly<Record<string, string>>): void => {
  for (const [name, text] of Object.entries(contents)) {
    mkdirSync(dirname(join(project, name)), { recursive: true })
    writeFileSync(join(project, name), text)
  }
}

/** The built command, as a person would run it in another terminal. */
export const lodestar = async (...args: ReadonlyArray<string>): Promise<string> =>
  (await promisify(execFile)(process.execPath, [bin, ...args], { cwd: project, env })).stdout.trim()

/** The official client, through `lodestar proxy`, to the official filesystem server. */
export const connect = async (): Promise<Client> => {
  const client = new Client({ name: "demo-agent", version: "1.0.0" })
  const args = [bin, "proxy", "--", process.execPath, server, project, files]
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd: project, env, stderr: "ignore" }),
  )
  return client
}
