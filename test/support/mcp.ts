import { createRequire } from "node:module"
import { fileURLToPath } from "node:url"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { Effect } from "effect"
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

/** The official client, connected to any command until the scope closes. */
export const connectTo = (
  [command, ...args],
  { env = {}, cwd = undefined, roots = undefined, client: clientOptions = {} } = {},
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
      await client.connect(transport).catch((cause) => Promise.reject(new Error(`${cause}\n${stderr()}`)))
      return {
        client,
        stderr,
        pid: transport.pid,
        call: (name, input = {}, options = {}) =>
          Effect.promise(() => client.callTool({ name, arguments: input }, options)),
        tools: Effect.promise(async () => (await client.listTools()).tools),
      }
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
