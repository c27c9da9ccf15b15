import * as Effect from "effect/Effect"
import type { ServedTools } from "./ServedTools.ts"

/** The tools that reach a server, of those that the policy switches on. */
export const remoteTools: ServedTools = Effect.succeed([])
