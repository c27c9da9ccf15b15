import { existsSync, readFileSync } from "node:fs"
import * as path from "node:path"
import { fileURLToPath } from "node:url"
import * as NodeContext from "@effect/platform-node/NodeContext"
import * as Deferred from "effect/Deferred"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Mailbox from "effect/Mailbox"
import * as Stream from "effect/Stream"
import { Session } from "effect-lodestar"
import { Rig } from "effect-lodestar/probe"
import * as McpProxy from "#internal/adapters/hosts/mcp/Proxy"
import * as Server from "#internal/adapters/hosts/mcp/Server"

export interface ToolResult {
  readonly isError?: boolean
  readonly content: ReadonlyArray<{ readonly text?: string }>
  readonly _meta?: { readonly _lodestar?: { readonly kind: string; readonly request?: string } }
}

export const textOf = (result: ToolResult): string => result.content.map((block) => block.text).join("\n")
export const refusalOf = (result: ToolResult): string | undefined => result._meta?._lodestar?.kind

/** The real proxy in this process, so that saboteurs reach it, in front of a server in another. */
export const startProxy = Effect.fnUntraced(function* (wait: Duration.DurationInput = 0) {
  const journal = path.join((yield* Rig).home, "..", "server-journal")
  const script = fileURLToPath(new URL("server.mjs", import.meta.url))
  const server = yield* Effect.provide(Server.spawn([process.execPath, script, journal]), NodeContext.layer)
  const input = yield* Mailbox.make<string>()
  const waiting = new Map<number, Deferred.Deferred<ToolResult>>()
  const output = (line: string): Effect.Effect<void> => {
    const { id, result } = JSON.parse(line)
    const waiter = waiting.get(id)
    return waiter === undefined ? Effect.void : Deferred.succeed(waiter, result)
  }
  const session = { ...(yield* Session.Session), assumeUntrusted: true }
  const serving = yield* McpProxy.serve({
    server,
    workspace: session.workspace,
    bases: session.workspace,
    tools: [],
    wait,
    session: session.id,
    output,
    input: Stream.encodeText(Mailbox.toStream(input)),
  }).pipe(Effect.provideService(Session.Session, session), Effect.forkScoped)
  let lastId = 0
  return {
    call: Effect.fnUntraced(function* (name: string, args: object = {}) {
      const id = ++lastId
      const response = yield* Deferred.make<ToolResult>()
      waiting.set(id, response)
      yield* input.offer(
        `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { name, arguments: args } })}\n`,
      )
      return yield* response
    }),
    /** The tools that the server itself was asked to run. */
    reached: (): Array<string> =>
      (existsSync(journal) ? readFileSync(journal, "utf8").trim().split("\n") : [])
        .map((line) => JSON.parse(line))
        .flatMap(({ method, params }) => (method === "tools/call" ? [params.name] : [])),
    /** Ends the input, and waits for the proxy to finish. */
    close: Effect.zipRight(input.end, Fiber.join(serving)),
  }
})
