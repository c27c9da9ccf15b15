export * from "../shared/index.ts"
export { Http, HttpRejected, layer, type Options, type Response } from "./Http.ts"
