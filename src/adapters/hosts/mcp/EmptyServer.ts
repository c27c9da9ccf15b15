import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { JsonObject } from "../../../domain/Json.ts"
import * as JsonRpc from "./JsonRpc.ts"
import type { Server } from "./Server.ts"

export const HANDSHAKE_REVISION = "2025-11-25"
const HANDSHAKE_REVISIONS = [HANDSHAKE_REVISION, "2025-06-18", "2025-03-26", "2024-11-05"]
export const STATELESS_REVISION = "2026-07-28"

const resultOf = ({ method, params }: JsonRpc.Message, version: string): JsonObject | undefined => {
  const serverInfo = { name: "lodestar", version }
  const capabilities = { tools: {} }
  const uncached = JsonRpc.envelopeOf(params) === undefined ? {} : { ttlMs: 0, cacheScope: "private" }
  switch (method) {
    case "initialize": {
      const protocolVersion = HANDSHAKE_REVISIONS.find((it) => it === params?.protocolVersion) ?? HANDSHAKE_REVISION
      return { protocolVersion, capabilities, serverInfo }
    }
    case "server/discover":
      return {
        supportedVersions: [STATELESS_REVISION],
        capabilities,
        ...uncached,
        _meta: { "io.modelcontextprotocol/serverInfo": serverInfo },
      }
    case "tools/list":
      return { tools: [], ...uncached }
    case "ping":
      return {}
    default:
      return undefined
  }
}

/** Stands behind a proxy that serves only Lodestar's own tools. */
export const make = (version: string): Server => ({
  identity: [],
  send: () => Effect.void,
  request: (id, message) => {
    const result = resultOf(message, version)
    return Effect.succeed(
      JsonRpc.received(
        result === undefined
          ? JsonRpc.failure(id, JsonRpc.CODES.noMethod, `Method not found: ${message.method}`)
          : JsonRpc.success(id, JsonRpc.resultFor(message.params, result)),
      ),
    )
  },
  initiatives: Stream.never,
  gone: Effect.never,
})
