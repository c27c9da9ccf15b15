import * as Effect from "effect/Effect"
import type { ServedTools } from "../ServedTools.ts"

/** `remember` and `recall`, as tools for an agent. */
export const memoryTools: ServedTools = Effect.succeed([])
