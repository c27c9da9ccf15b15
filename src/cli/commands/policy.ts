import * as Command from "@effect/cli/Command"
import { subcommand, UsageError } from "../Subcommand.ts"

export const command = subcommand(
  Command.make("policy", {}, () => new UsageError({ problem: "Name one of: check, sign" })),
)
