import type * as Command from "@effect/cli/Command"
import type { NodeContext } from "@effect/platform-node/NodeContext"
import * as Context from "effect/Context"
import * as Schema from "effect/Schema"

/** The words after `--`. They are another program's, so the parser never sees them. */
export class Trailing extends Context.Tag("effect-lodestar/cli/Trailing")<Trailing, ReadonlyArray<string>>() {}

/** Exits with 2. */
export class UsageError extends Schema.TaggedError<UsageError>()("UsageError", { problem: Schema.String }) {
  override get message(): string {
    return this.problem
  }
}

/** Exits with 1. */
export class CommandFailed extends Schema.TaggedError<CommandFailed>()("CommandFailed", { problem: Schema.String }) {
  override get message(): string {
    return this.problem
  }
}

type Environment = NodeContext | Trailing

export type Subcommand = Command.Command<string, Environment, unknown, unknown>

/** Forgets a command's parsed arguments, which only its own handler reads, so that commands fit in one table. */
export const subcommand = <Name extends string, E, A>(command: Command.Command<Name, Environment, E, A>): Subcommand =>
  command as unknown as Subcommand
