import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const provenance: Migration = { id: 6, name: "provenance", up: () => Effect.void }
