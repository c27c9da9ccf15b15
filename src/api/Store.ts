export { Store, type WriteOptions } from "../services/Store.ts"
