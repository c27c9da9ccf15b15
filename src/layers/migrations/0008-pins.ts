import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const pins: Migration = { id: 8, name: "pins", up: () => Effect.void }
