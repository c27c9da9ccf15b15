import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import * as Precondition from "../../../domain/kernel/Precondition.ts"
import * as Tool from "../../../domain/kernel/Tool.ts"
import type { ShellCommand, ShellSettings } from "../../../domain/policy/settings/Local.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import { type AdapterFailed, InvalidSettings } from "../shared/AdapterError.ts"
import { strict } from "../shared/Arguments.ts"
import * as Process from "../shared/Process.ts"
import * as Scrub from "../shared/Scrub.ts"
import type { Sandbox } from "./Sandbox.ts"
import * as ShellArguments from "./ShellArguments.ts"

export interface CommandInput {
  readonly args?: ReadonlyArray<string> | undefined
}

export const CommandResult = Schema.Struct({
  command: Schema.Array(Schema.String),
  /** -1 if a signal ended it. */
  exit_code: Schema.Int,
  stdout: Schema.String,
  stderr: Schema.String,
  stdout_truncated: Schema.Boolean,
  stderr_truncated: Schema.Boolean,
  duration_ms: Schema.Number,
  sandboxed: Schema.Boolean,
})
export type CommandResult = typeof CommandResult.Type

/** A command ran, and timed out or gave an exit code that is not among its `ok_exit_codes`. */
export class CommandError extends Schema.TaggedError<CommandError>()("CommandError", {
  tool: Schema.String,
  timed_out: Schema.Boolean,
  ...CommandResult.fields,
}) {
  /** With the output, which is what an agent needs of a failing test run. */
  override get message(): string {
    const ending = this.timed_out
      ? `was killed after ${Duration.format(this.duration_ms)}, and may have done part of its work`
      : `exited with code ${this.exit_code}`
    const streams = (["stdout", "stderr"] as const)
      .filter((name) => this[name] !== "")
      .map((name) => `\n${name}${this[`${name}_truncated`] ? " (cut short)" : ""}:\n${this[name]}`)
    return `${this.tool} ${ending}${streams.join("")}`
  }
}

export type CommandTool = Tool.Tool<`shell.${string}`, CommandInput, CommandResult, CommandError | AdapterFailed>

/** What all of an adapter's commands share. */
export interface Site {
  readonly settings: ShellSettings
  readonly secrets: Readonly<Record<string, Redacted.Redacted>>
  readonly workspace: string
  readonly searchPath: string
  readonly sandbox: Sandbox | undefined
}

const MAX_ARGUMENTS = 256
const MAX_ARGUMENT_LENGTH = 4096

const inputOf = (patterns: ReadonlyArray<string>): Schema.Schema<CommandInput> => {
  const allowed = patterns.length === 0 ? "this command takes no arguments" : `each must fit ${patterns.join(" or ")}`
  const argument = Schema.String.pipe(
    Schema.maxLength(MAX_ARGUMENT_LENGTH),
    Schema.filter(
      (text) => ShellArguments.allows(patterns, text) || `"${shorten(text, 80)}" is not allowed: ${allowed}`,
    ),
  )
  return strict({
    args: Schema.optional(
      Schema.Array(argument)
        .pipe(Schema.maxItems(MAX_ARGUMENTS))
        .annotations({ description: `Arguments to add, which no shell interprets; ${allowed}.` }),
    ),
  })
}

export const commandTool = Effect.fnUntraced(function* (key: string, command: ShellCommand, site: Site) {
  const { settings, workspace, sandbox } = site
  const name = `shell.${key}` as const
  const [called = "", ...fixed] = command.run.map(String)
  const patterns = command.args ?? []
  const env = {
    PATH: site.searchPath,
    LANG: "C.UTF-8",
    GIT_CONFIG_GLOBAL: "/dev/null",
    GIT_CONFIG_NOSYSTEM: "1",
    ...Record.map(settings.env, String),
  }
  const scrubber = Scrub.make(Object.values(site.secrets))

  const invalid = (problem: string) => new InvalidSettings({ adapter: "shell", problem: `commands.${key}: ${problem}` })
  const program = yield* Process.find(called, env.PATH, workspace)
  if (program === undefined) return yield* invalid(`the program "${called}" was not found`)
  if (sandbox?.shows(program) === false) {
    return yield* invalid(`the sandbox hides ${program}; add the folder that it is installed in to \`visible\``)
  }

  const run = Effect.fnUntraced(function* ({ args = [] }: CommandInput) {
    const home = sandbox?.home ?? (yield* Process.scratchFolder(name))
    const [elapsed, ended] = yield* Effect.timed(
      Process.run({
        tool: name,
        program: sandbox?.program ?? program,
        args: [...(sandbox === undefined ? [] : [...sandbox.args, program]), ...fixed, ...args],
        cwd: workspace,
        env: { HOME: home, ...env, ...Record.map(site.secrets, Redacted.value) },
        timeout: command.timeout ?? settings.timeout,
        maxBytes: settings.max_output_bytes,
        scrubber,
      }),
    )
    const result: CommandResult = {
      command: [called, ...fixed, ...args],
      exit_code: ended.exitCode,
      stdout: ended.stdout.text,
      stderr: ended.stderr.text,
      stdout_truncated: ended.stdout.truncated,
      stderr_truncated: ended.stderr.truncated,
      duration_ms: Math.round(Duration.toMillis(elapsed)),
      sandboxed: sandbox !== undefined,
    }
    if (!ended.timedOut && (command.ok_exit_codes ?? [0]).includes(ended.exitCode)) return result
    return yield* new CommandError({ tool: name, timed_out: ended.timedOut, ...result })
  }, Effect.scoped)

  const tool: CommandTool = Tool.make({
    name,
    description: command.description ?? `Run \`${[called, ...fixed].join(" ")}\` in ${workspace}.`,
    level: command.level ?? "L3",
    // Nothing here can take back what a program did.
    reversibility: command.reversibility ?? (command.level === "L0" ? "reversible" : "irreversible"),
    targets: { args: patterns.some((it) => it.includes("://")) ? "url" : "path" },
    pinned: (_, value) => patterns.includes(value),
    input: inputOf(patterns),
    output: CommandResult,
    // Puts the fact in what an approver signs, and in the record even of a call that is interrupted.
    preconditions: [Precondition.unchanged("sandboxed", () => Effect.succeed(sandbox !== undefined))],
    run,
  })
  return tool
})
