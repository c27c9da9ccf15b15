import * as Layer from "effect/Layer"
import * as Arbiter from "../services/Arbiter.ts"
import * as Calibrator from "../services/Calibrator.ts"
import * as Reflector from "../services/Reflector.ts"
import * as Sentinels from "../services/Sentinels.ts"
import type { Add } from "./Override.ts"

/** Sentinels, calibration and reflection. */
export const layer = (add: Add) =>
  Layer.empty.pipe(
    add(Sentinels.LowConfidenceAction, Sentinels.layerLowConfidence),
    add(Sentinels.SuspiciousMemoryOrigin, Sentinels.layerOrigin),
    add(Sentinels.AnomalousToolSequence, Sentinels.layerSequence),
    add(Calibrator.Calibrator, Calibrator.layer),
    add(Reflector.Reflector, Reflector.layer),
    add(Arbiter.Arbiter, Arbiter.layer),
  )
