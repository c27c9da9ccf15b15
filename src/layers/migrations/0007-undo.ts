import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const undo: Migration = { id: 7, name: "undo", up: () => Effect.void }
