import * as Schema from "effect/Schema"

/** The policy's `memory` section. */
export const MemorySettings = Schema.Struct({})
export type MemorySettings = typeof MemorySettings.Type
