import * as Layer from "effect/Layer"
import * as Arbiter from "../services/Arbiter.ts"
import type { Add } from "./Override.ts"

/** Sentinels, calibration and reflection. */
export const layer = (add: Add) => Layer.empty.pipe(add(Arbiter.Arbiter, Arbiter.layerUnarmed))
