import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"
import { launchOf } from "../../../domain/mcp/Identity.ts"
import type { Entry } from "../../../domain/mcp/ServersFile.ts"
import { bridge, type Knowledge } from "./Bridge.ts"
import * as Server from "./Server.ts"
import { type Supervised, supervise } from "./Supervisor.ts"
import type { Channel, ServerError, Upstream } from "./Upstream.ts"

export type Options = Pick<Server.SpawnOptions, "withheld" | "quiet">

const open = (entry: Entry, options: Options): Effect.Effect<Channel, ServerError, Scope> =>
  entry.transport === "stdio"
    ? Server.spawn([entry.command, ...entry.args], { ...options, env: entry.env, cwd: entry.cwd })
    : Effect.flatMap(
        Effect.promise(() => import("./RemoteServer.ts")),
        ({ connect }) => connect(entry),
      )

/** A server that starts when it is needed, is restarted after a crash, and serves a client of either era. */
export const connect = Effect.fnUntraced(function* (
  entry: Entry,
  options: Options = {},
): Effect.fn.Return<Upstream & Supervised, never, Scope> {
  const known: Knowledge = {}
  const launch = launchOf(entry)
  const bridged = Effect.flatMap(open(entry, options), (server) => bridge(server, known))
  return { ...(yield* supervise(entry.name ?? launch[0] ?? "", bridged)), name: entry.name, launch }
})
