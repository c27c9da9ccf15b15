export { MemoryFirewall } from "../services/MemoryFirewall.ts"
