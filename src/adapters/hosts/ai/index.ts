export { govern, type Options } from "./Govern.ts"
export { type Governed, Refused } from "./Refused.ts"
