export * from "../shared/index.ts"
export { layer, type Options, Vector } from "./Vector.ts"
