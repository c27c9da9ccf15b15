import * as CliConfig from "@effect/cli/CliConfig"
import * as Command from "@effect/cli/Command"
import * as ValidationError from "@effect/cli/ValidationError"
import * as NodeContext from "@effect/platform-node/NodeContext"
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import { messageOf } from "../domain/shared/Errors.ts"
import { nearest, printable } from "../domain/shared/Text.ts"
import { withCompactHelp } from "./Help.ts"
import { type Subcommand, Trailing, UsageError } from "./Subcommand.ts"
import { isHelp, SUBCOMMANDS } from "./Subcommands.ts"
import { VERSION } from "./Version.ts"

const [own, rest] = Arr.span(process.argv, (word) => word !== "--")

/** The parser would take a misspelt flag for a file name or an id. */
const unknownFlag = (command: Subcommand, words: ReadonlyArray<string>): string | undefined => {
  const known = JSON.stringify(command.descriptor)
  return words
    .map((word) => /^--([\w-]+)(?:=|$)/.exec(word)?.[1])
    .find((flag) => flag !== undefined && flag !== "help" && !known.includes(`"--${flag}"`))
}

const run = Effect.gen(function* () {
  const [name = "", ...words] = own.slice(2)
  const entry = Object.hasOwn(SUBCOMMANDS, name) ? SUBCOMMANDS[name] : undefined
  if (entry === undefined) {
    return yield* new UsageError({
      problem: `There is no command "${name}"; the nearest is "${nearest(name, Object.keys(SUBCOMMANDS))}"`,
    })
  }
  const { command } = yield* Effect.promise(entry.load)
  const flag = unknownFlag(command, words)
  if (flag !== undefined)
    return yield* new UsageError({ problem: `There is no option --${flag}; see \`lodestar ${name} --help\`` })
  const parsed = Command.run(Command.withSubcommands(Command.make("lodestar"), [command]), {
    name: "Lodestar",
    version: VERSION,
  })(own)
  yield* words.some(isHelp) ? withCompactHelp(name, parsed) : parsed
})

/** Standard output belongs to results and to MCP, so everything else goes to standard error. */
const logger = Logger.make(({ message }) => {
  process.stderr.write(`lodestar: ${printable(Arr.ensure(message).join(" "))}\n`)
})

const exitCode = (cause: Cause.Cause<unknown>): number => {
  const error = Cause.squash(cause)
  if (Cause.isInterruptedOnly(cause)) return 130
  return ValidationError.isValidationError(error) || error instanceof UsageError ? 2 : 1
}

const report = (cause: Cause.Cause<unknown>): Effect.Effect<void> => {
  const error = Cause.squash(cause)
  // The argument parser has printed its own message.
  return Cause.isInterruptedOnly(cause) || ValidationError.isValidationError(error)
    ? Effect.void
    : Effect.logError(messageOf(error))
}

run.pipe(
  Effect.tapErrorCause(report),
  Effect.provide([
    NodeContext.layer,
    CliConfig.layer({ showBuiltIns: false, isCaseSensitive: true }),
    Layer.succeed(Trailing, rest.slice(1)),
    Logger.replace(Logger.defaultLogger, logger),
  ]),
  NodeRuntime.runMain({
    disableErrorReporting: true,
    disablePrettyLogger: true,
    teardown: (exit, onExit) => onExit(Exit.isSuccess(exit) ? 0 : exitCode(exit.cause)),
  }),
)
