export * from "../shared/index.ts"
export { layer, Messaging, type Options } from "./Messaging.ts"
