import * as Layer from "effect/Layer"
import * as Reflector from "../services/memory/Reflector.ts"
import * as Arbiter from "../services/sentinels/Arbiter.ts"
import * as Calibrator from "../services/sentinels/Calibrator.ts"
import * as Sentinels from "../services/sentinels/Sentinels.ts"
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
