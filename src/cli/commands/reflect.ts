import * as Command from "@effect/cli/Command"
import { CommandFailed, subcommand } from "../Subcommand.ts"

export const command = subcommand(Command.make("reflect", {}, () => new CommandFailed({ problem: "Not built yet" })))
