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
import { messageOf } from "../domain/Errors.ts"
import { nearest, printable } from "../domain/Text.ts"
import { print, table } from "./Output.ts"
import { type Subcommand, Trailing, UsageError } from "./Subcommand.ts"
import { VERSION } from "./Version.ts"

interface Entry {
  readonly summary: string
  readonly load: () => Promise<{ readonly command: Subcommand }>
}

/** Only the one that is asked for is loaded, which keeps start-up short. */
const SUBCOMMANDS: Readonly<Record<string, Entry>> = {
  init: { summary: "Set Lodestar up in this project", load: () => import("./commands/init.ts") },
  doctor: { summary: "Check the set-up, and say how to mend it", load: () => import("./commands/doctor.ts") },
  proxy: {
    summary: "Govern an MCP server: lodestar proxy -- COMMAND ARG...",
    load: () => import("./commands/proxy.ts"),
  },
  hook: {
    summary: "Govern a coding agent's own tools: one hook event on stdin",
    load: () => import("./commands/hook.ts"),
  },
  tools: { summary: "Review and accept changed MCP tool definitions", load: () => import("./commands/tools.ts") },
  approve: {
    summary: "Grant or deny held calls; manage keys and standing grants",
    load: () => import("./commands/approve.ts"),
  },
  policy: { summary: "Check and sign the policy", load: () => import("./commands/policy.ts") },
  replay: { summary: "Show what a policy would have done to a transcript", load: () => import("./commands/replay.ts") },
  why: { summary: "Explain one action, approval request or belief", load: () => import("./commands/why.ts") },
  report: { summary: "Sum up a session, with what needs attention first", load: () => import("./commands/report.ts") },
  view: { summary: "Browse the record in a local web page", load: () => import("./commands/view.ts") },
  otel: { summary: "Export a session as OpenTelemetry spans", load: () => import("./commands/otel.ts") },
  log: { summary: "Export and verify the record", load: () => import("./commands/log.ts") },
  memory: { summary: "Import, review, promote and quarantine memories", load: () => import("./commands/memory.ts") },
  reflect: {
    summary: "Flag decisions that rested on contradicted beliefs",
    load: () => import("./commands/reflect.ts"),
  },
  calibrate: {
    summary: "Measure how often confident beliefs were right",
    load: () => import("./commands/calibrate.ts"),
  },
  undo: { summary: "Restore what a write replaced", load: () => import("./commands/undo.ts") },
  harness: { summary: "List, run, scaffold and sign probe packs", load: () => import("./commands/harness.ts") },
  completions: {
    summary: "Print a completion script for bash, zsh or fish",
    load: () => import("./commands/completions.ts"),
  },
}

const [own, rest] = Arr.span(process.argv, (word) => word !== "--")

const overview = print(
  "Usage: lodestar COMMAND [--help]",
  "",
  ...table(Object.entries(SUBCOMMANDS).map(([name, { summary }]) => [`  ${name}`, summary])),
)

/** The parser would take a misspelt flag for a file name or an id. */
const unknownFlag = (command: Subcommand, words: ReadonlyArray<string>): string | undefined => {
  const known = JSON.stringify(command.descriptor)
  return words
    .map((word) => /^--([\w-]+)(?:=|$)/.exec(word)?.[1])
    .find((flag) => flag !== undefined && flag !== "help" && !known.includes(`"--${flag}"`))
}

const run = Effect.gen(function* () {
  const [name = "--help", ...words] = own.slice(2)
  if (name === "--version") return yield* print(VERSION)
  if (name === "--help" || name === "-h") return yield* overview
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
  yield* Command.run(Command.withSubcommands(Command.make("lodestar"), [command]), {
    name: "Lodestar",
    version: VERSION,
  })(own)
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
    teardown: (exit, onExit) => onExit(Exit.isSuccess(exit) ? 0 : exitCode(exit.cause)),
  }),
)
