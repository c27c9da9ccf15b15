import * as path from "node:path"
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
import { Session } from "../../services/Session.ts"
import { write } from "../Output.ts"
import { optional, policyOption } from "../Stack.ts"
import { subcommand, Trailing, UsageError } from "../Subcommand.ts"
import { VERSION } from "../Version.ts"
import { inferWorkspace } from "../Workspace.ts"

const options = {
  policy: policyOption,
  memory: Options.boolean("memory").pipe(Options.withDescription("Serve the remember and recall tools too.")),
  observe: Options.boolean("observe-only").pipe(
    Options.withDescription("Enforce nothing: run every call, and record what would have been held or denied."),
  ),
  session: optional(
    Options.text("session").pipe(Options.withSchema(Name)),
    "The session to record in. By default one per project and client.",
  ),
  wait: optional(
    Options.text("wait").pipe(Options.withSchema(Span)),
    "How long a held call waits before the agent is told to retry. By default 55s.",
  ),
  workspace: Options.text("workspace").pipe(
    Options.repeated,
    Options.withDescription("A folder that the agent works in."),
  ),
}

/** Shorter values, such as `true`, would be masked wherever they occur. */
const SHORTEST_CREDENTIAL = 8

/** The credentials that the server is started with. Config cannot list variables, so they are read directly. */
const environmentSecrets = (): Array<Redacted.Redacted> =>
  Object.entries(process.env).flatMap(([name, value = ""]) =>
    isSecretName(name) && value.length >= SHORTEST_CREDENTIAL ? [Redacted.make(value)] : [],
  )

const run = Effect.fnUntraced(
  function* (args: Command.Command.ParseConfig<typeof options>) {
    const launch = yield* Trailing
    const tools = [...(yield* localTools), ...(yield* remoteTools), ...(args.memory ? yield* memoryTools : [])]
    if (launch.length === 0 && tools.length === 0) {
      return yield* new UsageError({ problem: "Name the server to govern: lodestar proxy -- COMMAND ARG..." })
    }
    const session = yield* Session
    const workspace =
      args.workspace.length > 0
        ? args.workspace.map((it) => path.resolve(it))
        : yield* inferWorkspace(session.project, launch)
    if (args.observe)
      yield* Effect.logWarning("OBSERVE ONLY: NOTHING IS ENFORCED. Every call runs, even one that the policy denies.")
    yield* McpProxy.serve({
      server: Arr.isNonEmptyReadonlyArray(launch)
        ? yield* Server.spawn(launch, credentialVariables((yield* ActivePolicy).document.adapters))
        : EmptyServer.make(VERSION),
      tools,
      wait: args.wait ?? McpProxy.DEFAULT_WAIT,
      session: args.session,
      input: NodeStream.fromReadable(
        () => process.stdin,
        (cause) => new UsageError({ problem: `Cannot read standard input: ${cause}` }),
      ),
      output: write,
    }).pipe(Effect.provideService(Session, { ...session, workspace }))
  },
  Effect.scoped,
  (effect, { policy, observe }) =>
    Effect.provide(
      effect,
      Lodestar.layer({ policy, secrets: environmentSecrets(), session: { assumeUntrusted: true, enforce: !observe } }),
    ),
)

export const command = subcommand(
  Command.make("proxy", options, run).pipe(
    Command.withDescription("Govern the MCP server that follows --, over stdio."),
  ),
)
