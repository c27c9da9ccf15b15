import * as path from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { StoreError } from "../domain/shared/Errors.ts"
import { Home } from "../services/ledger/Home.ts"
import type { Store } from "../services/ledger/Store.ts"
import { DATABASE, IN_MEMORY, layerAt } from "./SqliteFile.ts"
import * as SqliteReserve from "./SqliteReserve.ts"

const file = Effect.map(Home, (home) => path.join(home.path, DATABASE))

/** `lodestar.db` in the state folder. Any number of processes may share it. */
export const layer: Layer.Layer<Store, StoreError, Home> = Layer.unwrapEffect(
  Effect.map(Effect.tap(file, SqliteReserve.keep), (filename) => layerAt(filename)),
)

/** The same file, on a connection that cannot write. Where there is none yet, this fails. */
export const layerReadOnly: Layer.Layer<Store, StoreError, Home> = Layer.unwrapEffect(
  Effect.map(file, (filename) => layerAt(filename, true)),
)

/** Gone when the Layer closes. */
export const layerMemory: Layer.Layer<Store, StoreError> = layerAt(IN_MEMORY)
