export * from "../shared/index.ts"
export { CommandError, type CommandResult } from "./Command.ts"
export { layer, type Options, Shell } from "./Shell.ts"
