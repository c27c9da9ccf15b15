import * as Command from "@effect/cli/Command"
import { CommandFailed, subcommand } from "../Subcommand.ts"

export const command = subcommand(
  Command.make("otel", {}, () => new CommandFailed({ problem: "This is not built yet" })),
)
