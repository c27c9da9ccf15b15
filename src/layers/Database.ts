import type * as Layer from "effect/Layer"
import type { StoreError } from "../domain/Errors.ts"
import type { Home } from "../services/Home.ts"
import type { Store } from "../services/Store.ts"
import * as Sqlite from "./Sqlite.ts"

/** The store that the environment chooses. */
export const layer: Layer.Layer<Store, StoreError, Home> = Sqlite.layer
