export * from "../shared/index.ts"
export { layer, type Options, Sql } from "./Sql.ts"
