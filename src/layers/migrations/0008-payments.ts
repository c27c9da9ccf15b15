import * as Effect from "effect/Effect"
import type { Migration } from "./Migration.ts"

export const payments: Migration = { id: 8, name: "payments", up: () => Effect.void }
