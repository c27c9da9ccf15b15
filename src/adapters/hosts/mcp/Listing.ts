import * as Effect from "effect/Effect"
import type { Entry } from "../../../domain/mcp/ServersFile.ts"
import * as Advertised from "./Advertised.ts"
import { connect } from "./Connect.ts"
import type { ServerError } from "./Upstream.ts"

/** Connects to a server, lists its tools, and closes. `version` is Lodestar's own. Nothing is pinned or recorded. */
export const listTools = (
  entry: Entry,
  version: string,
): Effect.Effect<ReadonlyArray<Advertised.Advertised>, ServerError> =>
  Effect.gen(function* () {
    const server = yield* connect(entry, { quiet: true })
    yield* Advertised.handshake(server, version)
    return yield* Advertised.list(server)
  }).pipe(Effect.scoped)
