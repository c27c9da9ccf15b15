import * as Command from "@effect/cli/Command"
import { CommandFailed, subcommand } from "../Subcommand.ts"

export const command = subcommand(Command.make("memory", {}, () => new CommandFailed({ problem: "Not built yet" })))
