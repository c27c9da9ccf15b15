import * as Command from "@effect/cli/Command"
import { CommandFailed, subcommand } from "../Subcommand.ts"

export const command = subcommand(
  Command.make("why", {}, () => new CommandFailed({ problem: "This is not built yet" })),
)
