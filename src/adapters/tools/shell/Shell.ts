import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import type * as Tool from "../../../domain/kernel/Tool.ts"
import { ShellSettings } from "../../../domain/policy/settings/Local.ts"
import type { Session } from "../../../services/kernel/Session.ts"
import type { Home } from "../../../services/ledger/Home.ts"
import { placeOf } from "../filesystem/PathArgument.ts"
import { decodeSettings, InvalidSettings } from "../shared/AdapterError.ts"
import * as Credentials from "../shared/Credentials.ts"
import * as Process from "../shared/Process.ts"
import { type CommandTool, commandTool } from "./Command.ts"
import * as Sandbox from "./Sandbox.ts"

/** One tool, `shell.NAME`, for each command that the operator lists. */
export class Shell extends Context.Tag("effect-lodestar/Shell")<
  Shell,
  {
    /** By its key in `commands`. */
    readonly command: (name: string) => Effect.Effect<CommandTool, InvalidSettings>
    readonly sandboxed: boolean
    readonly tools: ReadonlyArray<Tool.Any>
  }
>() {}

export type Options = typeof ShellSettings.Encoded

export const make = Effect.fnUntraced(function* (settings: ShellSettings) {
  const workspace = yield* placeOf("shell", "workspace", settings.workspace)
  const searchPath = yield* Process.searchPath([workspace.real, workspace.spelt, workspace.project])
  const sandbox = yield* Sandbox.make(settings, workspace, searchPath)
  const secrets = yield* Effect.all(Record.map(settings.secrets, (it) => Credentials.read("shell", it)))
  const site = { settings, secrets, workspace: workspace.real, searchPath, sandbox }
  const tools = yield* Effect.all(Record.map(settings.commands, (command, name) => commandTool(name, command, site)))
  return Shell.of({
    command: (name) =>
      Effect.mapError(
        Record.get(tools, name),
        () => new InvalidSettings({ adapter: "shell", problem: `they list no command "${name}"` }),
      ),
    sandboxed: sandbox !== undefined,
    tools: Object.values(tools),
  })
})

export const layer = (options: Options = {}): Layer.Layer<Shell, InvalidSettings, Home | Session> =>
  Layer.effect(Shell, Effect.flatMap(decodeSettings("shell", ShellSettings, options), make))
