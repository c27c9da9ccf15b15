export * from "../shared/index.ts"
export { layer, Nostr, type Options } from "./Nostr.ts"
