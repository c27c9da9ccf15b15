import { spawn } from "node:child_process"
import { writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { expect } from "@effect/vitest"
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Effect, Schedule } from "effect"
import { Rig } from "effect-lodestar/probe"

export const filesystemServer = (...folders) => [
  process.execPath,
  createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js"),
  ...folders,
]

/** A server that misbehaves on request. */
export const fixtureServer = [
  process.execPath,
  fileURLToPath(new URL("../../packs/support/server.mjs", import.meta.url)),
]

export { refusalOf, textOf } from "../../packs/support/proxy.ts"

export const fixture = (name, ...args) => [
  process.execPath,
  fileURLToPath(new URL(`../fixtures/${name}.mjs`, import.meta.url)),
  ...args,
]

export const everythingServer = [
  process.execPath,
  createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js"),
]

/** Options for a client that speaks nothing but 2026-07-28. */
export const STATELESS = { versionNegotiation: { mode: { pin: "2026-07-28" } } }

export const eventually = (check) =>
  Effect.retry(Effect.filterOrFail(check, Boolean), Schedule.spaced("50 millis").pipe(Schedule.upTo("30 seconds")))

export const signPolicy = Effect.fnUntraced(function* (text) {
  const rig = yield* Rig
  writeFileSync(join(rig.workspace, "lodestar.yaml"), text)
  expect(yield* rig.lodestar(["policy", "sign"])).toMatchObject({ code: 0 })
})

export const acceptTool = Effect.fnUntraced(function* (name) {
  const { lodestar } = yield* Rig
  const [, command] = /To accept exactly this: lodestar (.*)/.exec((yield* lodestar(["tools", "diff", name])).stdout)
  expect(yield* lodestar(command.split(" "))).toMatchObject({ code: 0 })
})

/** The proxy's arguments for a file of these servers, each a command line or an entry. */
export const serversFile = (servers) =>
  Effect.map(Rig, ({ home }) => {
    const file = join(home, "..", "servers.json")
    const entry = (it) => (Array.isArray(it) ? { command: it[0], args: it.slice(1) } : it)
    const mcpServers = Object.fromEntries(Object.entries(servers).map(([name, it]) => [name, entry(it)]))
    writeFileSync(file, JSON.stringify({ mcpServers }))
    return ["--config", file]
  })

const handleOf = (client) => ({
  client,
  call: (name, input = {}, options = {}) => Effect.promise(() => client.callTool({ name, arguments: input }, options)),
  tools: Effect.promise(async () => (await client.listTools()).tools),
  names: Effect.promise(async () => (await client.listTools()).tools.map(({ name }) => name)),
})

/** The official client, connected to any command until the scope closes. */
export const connectTo = (
  [command, ...args],
  { env = {}, cwd = undefined, roots = undefined, client: clientOptions = {}, prepare = (_client) => {} } = {},
) =>
  Effect.acquireRelease(
    Effect.promise(async () => {
      const transport = new StdioClientTransport({
        command,
        args,
        cwd,
        env: { PATH: process.env.PATH, ...env },
        stderr: "pipe",
      })
      const errors = []
      transport.stderr.on("data", (chunk) => errors.push(chunk))
      const stderr = () => Buffer.concat(errors).toString()
      const client = new Client(
        { name: "test-client", version: "1.0.0" },
        { ...clientOptions, ...(roots && { capabilities: { roots: {} } }) },
      )
      if (roots)
        client.setRequestHandler("roots/list", () => ({ roots: roots.map((root) => ({ uri: `file://${root}` })) }))
      prepare(client)
      await client.connect(transport).catch((cause) => Promise.reject(new Error(`${cause}\n${stderr()}`)))
      return { ...handleOf(client), stderr, pid: transport.pid }
    }),
    ({ client }) => Effect.promise(() => client.close()),
  )

/** The same, to the built `lodestar proxy ARGS...` on the rig's state and in its workspace. */
export const connect = (args, options = {}) =>
  Effect.flatMap(Rig, ({ launch }) =>
    connectTo([process.execPath, launch.bin, "proxy", ...args], {
      cwd: launch.cwd,
      ...options,
      env: { ...launch.env, ...options.env },
    }),
  )

/** Runs a command that serves HTTP until the scope closes, and gives the URL that it prints. */
export const listening = ([command, ...args], { env = {}, cwd = undefined } = {}) =>
  Effect.acquireRelease(
    Effect.async((resume) => {
      const child = spawn(command, args, {
        cwd,
        env: { PATH: process.env.PATH, ...env },
        stdio: ["ignore", "ignore", "pipe"],
      })
      const exited = new Promise((done) => child.once("exit", done))
      const stop = Effect.zipRight(
        Effect.sync(() => child.kill()),
        Effect.promise(() => exited),
      )
      let printed = ""
      exited.then(() => resume(Effect.die(new Error(printed))))
      child.stderr.on("data", (chunk) => {
        printed += chunk
        const url = /http:\S+\/mcp/.exec(printed)?.[0]
        if (url) resume(Effect.succeed({ url, stop, stderr: () => printed }))
      })
    }),
    ({ stop }) => stop,
  )

/** The built `lodestar proxy --http 0 ARGS...`. */
export const httpProxy = (args, env = {}) =>
  Effect.flatMap(Rig, ({ launch }) =>
    listening([process.execPath, launch.bin, "proxy", "--http", "0", ...args], {
      cwd: launch.cwd,
      env: { ...launch.env, ...env },
    }),
  )

export const connectHttp = (url, { client: options = {}, headers = {}, prepare = (_client) => {} } = {}) =>
  Effect.acquireRelease(
    Effect.promise(async () => {
      const client = new Client({ name: "test-client", version: "1.0.0" }, options)
      prepare(client)
      await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }))
      return handleOf(client)
    }),
    ({ client }) => Effect.promise(() => client.close()),
  )
