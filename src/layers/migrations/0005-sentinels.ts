import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const sentinels: Migration = { id: 5, name: "sentinels", up: () => Effect.void }
