export * as Probe from "./Probe.ts"
export { layer as layerRig, Rig } from "./Rig.ts"
