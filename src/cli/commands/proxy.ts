import * as path from "node:path"
import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as NodeStream from "@effect/platform-node/NodeStream"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as EmptyServer from "../../adapters/hosts/mcp/EmptyServer.ts"
import * as McpProxy from "../../adapters/hosts/mcp/Proxy.ts"
import * as Server from "../../adapters/hosts/mcp/Server.ts"
import { localTools } from "../../adapters/tools/LocalTools.ts"
import { memoryTools } from "../../adapters/tools/memory/index.ts"
import { remoteTools } from "../../adapters/tools/RemoteTools.ts"
import { isSecretName } from "../../domain/Mask.ts"
import { Name } from "../../domain/Session.ts"
import { credentialVariables } from "../../domain/settings/Credential.ts"
import { Span } from "../../domain/Time.ts"
import * as Lodestar from "../../layers/Lodestar.ts"
import { ActivePolicy } from "../../services/ActivePolicy.ts"
import { PolicyFiles } from "../../services/PolicyFiles.ts"
import { Session } from "../../services/Session.ts"
import { write } from "../Output.ts"
import { optionAs, optional, policyOption } from "../Stack.ts"
import { subcommand, Trailing, UsageError } from "../Subcommand.ts"
import { VERSION } from "../Version.ts"
import { inferWorkspace, servedFolders } from "../Workspace.ts"

const options = {
  stray: Args.repeated(Args.text({ name: "-- COMMAND ARG" })),
  policy: policyOption,
  memory: Options.boolean("memory").pipe(Options.withDescription("Serve the remember and recall tools too.")),
  observe: Options.boolean("observe-only").pipe(
    Options.withDescription("Enforce nothing: run every call, and record what would have been held or denied."),
  ),
  session: optional(
    Options.text("session").pipe(optionAs(Name)),
    "The session to record in. By default one per project and client.",
  ),
  wait: optional(
    Options.text("wait").pipe(optionAs(Span)),
    "How long a held call waits before the agent is told to retry. By default 55s.",
  ),
  workspace: Options.text("workspace").pipe(
    Options.repeated,
    Options.withDescription("A folder that the agent works in."),
  ),
}

const NO_SERVER = new UsageError({ problem: "Name the server after two hyphens: lodestar proxy -- COMMAND ARG..." })

/** Shorter values, such as `true`, would be masked wherever they occur. */
const SHORTEST_CREDENTIAL = 8

/** The credentials that the server is started with. Config cannot list variables, so they are read directly. */
const environmentSecrets = (): Array<Redacted.Redacted> =>
  Object.entries(process.env).flatMap(([name, value = ""]) =>
    isSecretName(name) && value.length >= SHORTEST_CREDENTIAL ? [Redacted.make(value)] : [],
  )

type Arguments = Command.Command.ParseConfig<typeof options>

const serve = Effect.fnUntraced(function* (
  args: Arguments,
  served: ReadonlyArray<string>,
  policyFile: string | undefined,
) {
  const launch = yield* Trailing
  const tools = [...(yield* localTools), ...(yield* remoteTools), ...(args.memory ? yield* memoryTools : [])]
  if (launch.length === 0 && tools.length === 0) return yield* NO_SERVER
  const server = Arr.isNonEmptyReadonlyArray(launch)
    ? yield* Server.spawn(launch, credentialVariables((yield* ActivePolicy).document.adapters))
    : EmptyServer.make(VERSION)
  const workspace =
    args.workspace.length > 0
      ? args.workspace.map((it) => path.resolve(it))
      : inferWorkspace((yield* Session).project, served)
  yield* Effect.logInfo(`Policy: ${policyFile ?? "the default preset"}. Workspace: ${workspace.join(", ") || "none"}.`)
  if (args.observe) {
    yield* Effect.logWarning("OBSERVE ONLY: NOTHING IS ENFORCED. Every call runs, even one that the policy denies.")
  }
  yield* McpProxy.serve({
    server,
    workspace,
    bases: served.length > 0 ? served : [process.cwd()],
    tools,
    wait: args.wait ?? McpProxy.DEFAULT_WAIT,
    session: args.session,
    input: NodeStream.fromReadable(
      () => process.stdin,
      (cause) => new UsageError({ problem: `Cannot read standard input: ${cause}` }),
    ),
    output: write,
  })
}, Effect.scoped)

/** That of the working directory's project or, as desktop clients start servers elsewhere, of a folder that is served. */
const findPolicy = Effect.fnUntraced(function* (served: ReadonlyArray<string>) {
  const files = yield* PolicyFiles
  const found = yield* Effect.forEach([process.cwd(), ...served], files.policyFor)
  return found.find((file) => file !== undefined)
}, Effect.provide(Lodestar.layerKeys()))

const run = Effect.fnUntraced(function* (args: Arguments) {
  if (args.stray.length > 0) return yield* NO_SERVER
  const served = yield* servedFolders(yield* Trailing)
  const policy = args.policy ?? (yield* findPolicy(served))
  const session = { assumeUntrusted: true, enforce: !args.observe }
  yield* Effect.provide(serve(args, served, policy), Lodestar.layer({ policy, secrets: environmentSecrets(), session }))
})

export const command = subcommand(
  Command.make("proxy", options, run).pipe(
    Command.withDescription("Govern the MCP server that follows --, over stdio."),
  ),
)
