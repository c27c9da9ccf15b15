import { Effect, Layer } from "effect"
import { layerRig, Rig } from "effect-lodestar/probe"

/** A scratch state folder and workspace, with a Lodestar built on them. */
export const world = (options = {}) =>
  Layer.unwrapEffect(Effect.map(Rig, (rig) => rig.layer(options))).pipe(Layer.provideMerge(layerRig()))
