import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const hooks: Migration = { id: 9, name: "hooks", up: () => Effect.void }
