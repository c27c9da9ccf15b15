export { type AdapterError, AdapterFailed, AdapterRefused, AdapterTimeout, InvalidSettings } from "./AdapterError.ts"
