#!/usr/bin/env node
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
import manifest from "../../package.json" with { type: "json" }
import { messageOf } from "../domain/Errors.ts"
import { printable } from "../domain/Text.ts"
import { type Subcommand, Trailing, UsageError } from "./Subcommand.ts"

/** Only the one that is asked for is loaded, which keeps start-up short. */
const SUBCOMMANDS: Readonly<Record<string, () => Promise<{ readonly command: Subcommand }>>> = {
  proxy: () => import("./commands/proxy.ts"),
  approve: () => import("./commands/approve.ts"),
  log: () => import("./commands/log.ts"),
  policy: () => import("./commands/policy.ts"),
  replay: () => import("./commands/replay.ts"),
  memory: () => import("./commands/memory.ts"),
  reflect: () => import("./commands/reflect.ts"),
  calibrate: () => import("./commands/calibrate.ts"),
  undo: () => import("./commands/undo.ts"),
}

const [own, rest] = Arr.span(process.argv, (word) => word !== "--")

const run = Effect.gen(function* () {
  const asked = Object.entries(SUBCOMMANDS).filter(([name]) => name === own[2])
  const loaded = yield* Effect.forEach(asked.length > 0 ? asked : Object.entries(SUBCOMMANDS), ([, load]) =>
    Effect.promise(load),
  )
  const commands = loaded.map(({ command }) => command)
  if (!Arr.isNonEmptyArray(commands)) return
  const root = Command.make(
    "lodestar",
    {},
    () => new UsageError({ problem: "Name a command; `lodestar --help` lists them" }),
  )
  yield* Command.run(Command.withSubcommands(root, commands), { name: "Lodestar", version: manifest.version })(own)
})

/** Standard output belongs to results and to MCP, so everything else goes to standard error. */
const logger = Logger.make(({ message }) => {
  process.stderr.write(`lodestar: ${printable(Arr.ensure(message).join(" "))}\n`)
})

const isUsage = (error: unknown): boolean => ValidationError.isValidationError(error) || error instanceof UsageError

const report = (cause: Cause.Cause<unknown>): Effect.Effect<void> => {
  const error = Cause.squash(cause)
  // The argument parser has printed its own message.
  return Cause.isInterruptedOnly(cause) || ValidationError.isValidationError(error)
    ? Effect.void
    : Effect.logError(messageOf(error))
}

// A reader that has seen enough, such as `head`, closes the pipe. That is no failure.
process.stdout.on("error", () => {})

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
    teardown: (exit, onExit) => onExit(Exit.isSuccess(exit) ? 0 : isUsage(Cause.squash(exit.cause)) ? 2 : 1),
  }),
)
