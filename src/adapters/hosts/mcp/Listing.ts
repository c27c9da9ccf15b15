import type { CommandExecutor } from "@effect/platform/CommandExecutor"
import * as Effect from "effect/Effect"
import type { Entry } from "../../../domain/mcp/ServersFile.ts"
import * as Advertised from "./Advertised.ts"
import * as Server from "./Server.ts"

/** Connects to a server, lists its tools, and closes. `version` is Lodestar's own. Nothing is pinned or recorded. */
export const listTools = (
  entry: Entry,
  version: string,
): Effect.Effect<ReadonlyArray<Advertised.Advertised>, Server.ServerError, CommandExecutor> =>
  Effect.gen(function* () {
    if (entry.transport === "http") return yield* new Server.ServerError({ problem: "is not on stdio" })
    const server = yield* Server.spawn([entry.command, ...entry.args])
    yield* Advertised.handshake(server, version)
    return yield* Advertised.list(server)
  }).pipe(Effect.scoped)
