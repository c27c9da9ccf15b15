import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const memory: Migration = { id: 4, name: "memory", up: () => Effect.void }
