import { homedir } from "node:os"
import * as path from "node:path"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import type * as Either from "effect/Either"
import { projectVariables } from "../../../domain/agents/Agents.ts"
import { resolve, unsetIn } from "../../../domain/mcp/ServersFile.ts"
import type { ListedTool } from "../../../domain/setup/PolicyDraft.ts"
import { idOf, type Server, writtenOf } from "../../../domain/setup/Servers.ts"
import { listTools } from "../mcp/Listing.ts"

export interface Answer {
  readonly server: Server
  /** Or why there are none. */
  readonly tools: Either.Either<ReadonlyArray<ListedTool>, string>
}

const AT_ONCE = 4

const toolsOf = Effect.fnUntraced(function* (root: string, server: Server, version: string) {
  const variables = { ...process.env, workspaceFolder: root, ...projectVariables(root), userHome: homedir() }
  const written = yield* writtenOf(server)
  const entry = yield* resolve(server.name, written, variables)
  const unset = unsetIn(written, variables).map((name) => `; ${name} is not set`)
  return yield* Effect.mapError(
    listTools(entry.transport === "stdio" ? { ...entry, cwd: path.resolve(root, entry.cwd ?? ".") } : entry, version),
    ({ message }) => message + unset.join(""),
  )
})

/** Servers that several clients name alike count once. */
export const distinct = (servers: ReadonlyArray<Server>): Array<Server> =>
  Arr.dedupeWith(servers, (left, right) => idOf(left) === idOf(right))

/** Runs each server's command, or calls its URL, for its tools. One that fails does not stop the rest. */
export const start = (root: string, servers: ReadonlyArray<Server>, version: string) =>
  Effect.forEach(
    distinct(servers),
    (server) => Effect.map(Effect.either(toolsOf(root, server, version)), (tools): Answer => ({ server, tools })),
    { concurrency: AT_ONCE },
  )
