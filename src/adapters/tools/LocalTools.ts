import * as Effect from "effect/Effect"
import type { ServedTools } from "./ServedTools.ts"

/** The filesystem, shell and git tools that the policy switches on. */
export const localTools: ServedTools = Effect.succeed([])
