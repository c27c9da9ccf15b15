import * as Schema from "effect/Schema"

/** The policy's `sentinels` section. */
export const SentinelSettings = Schema.Struct({})
export type SentinelSettings = typeof SentinelSettings.Type
