export { fate, read } from "effect-lodestar/probe"

export const FAR_FUTURE = "2999-01-01"
