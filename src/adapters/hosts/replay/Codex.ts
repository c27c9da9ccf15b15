/** Reads the `rollout-*.jsonl` files under `~/.codex/sessions`, and gives each call as Codex's hook would see it. */

import * as path from "node:path"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { fromUser } from "../../../domain/agents/Prompt.ts"
import { isObject, type Json, select } from "../../../domain/shared/Json.ts"
import { codex } from "../hooks/Codex.ts"
import * as Responses from "./Responses.ts"
import { type Call, Content, decodeAs, type Excerpt, nullable, type Step, textOf } from "./Step.ts"

const Start = Schema.Struct({ id: Schema.String, cwd: Schema.String, source: Schema.optional(Schema.Unknown) })
const Turn = Schema.Struct({ cwd: nullable(Schema.String) })

/** The model's own input also has AGENTS.md and skills under the user's role. These events have only what was typed. */
const Typed = Schema.Union(
  Schema.Struct({ type: Schema.Literal("user_message"), message: Schema.String }),
  Schema.Struct({
    type: Schema.Literal("item_completed"),
    item: Schema.Struct({ type: Schema.Literal("UserMessage"), content: Content }),
  }),
)
const decodeTyped = Schema.decodeUnknownEither(Typed)

const SHELLS = /^(?:exec_command|shell_command|shell|local_shell|container\.exec)$/

const quoted = (word: Json): string => `'${String(word).replaceAll("'", "'\\''")}'`

/** The hook is told of every shell tool as `Bash`, with one command line. */
const asSentToHook = (tool: string, args: Json): { readonly tool_name: string; readonly tool_input: Json } => {
  const { cmd, command = cmd ?? null, input = null } = isObject(args) ? args : {}
  if (tool === "apply_patch") return { tool_name: tool, tool_input: { command: input } }
  if (!SHELLS.test(tool)) return { tool_name: tool, tool_input: args }
  return {
    tool_name: "Bash",
    tool_input: { command: Array.isArray(command) ? command.map(quoted).join(" ") : command },
  }
}

const asHookCall = (call: Call, folder: string): Call => {
  if (Either.isLeft(call.arguments)) return call
  const args = call.arguments.right
  const folders = SHELLS.test(call.tool)
    ? ["workdir", "working_directory"].flatMap((key) => select(args, [key], "exact"))
    : []
  const cwd = path.posix.resolve("/", folder, folders.find(Predicate.isString) ?? ".")
  const event = codex.events.PreToolUse?.({ session_id: "replay", cwd, ...asSentToHook(call.tool, args) }, {})
  if (event === undefined || Either.isLeft(event) || event.right.kind !== "before") return call
  const { tool, input } = event.right.call
  return { ...call, tool, arguments: Either.right(input), coding: { cwd } }
}

export interface Entry {
  readonly type: unknown
  readonly payload: unknown
}

/** Only the first line names the session and its folder, so each file needs a reader of its own. */
export const reader = (): ((entry: Entry) => Either.Either<Excerpt, string>) => {
  let session: typeof Start.Type | undefined
  let folder = "/"

  const stepsOf = ({ type, payload }: Entry): Either.Either<Array<Step>, string> =>
    Either.gen(function* () {
      if (type === "session_meta") {
        session = yield* decodeAs(Start, "the start of a Codex session")(payload)
        folder = session.cwd
      }
      if (session === undefined) return yield* Either.left("a Codex entry with no session_meta line before it")
      if (type === "turn_context") folder = (yield* decodeAs(Turn, "a Codex turn")(payload)).cwd ?? folder
      if (type === "event_msg") {
        const event = Either.getOrUndefined(decodeTyped(payload))
        // A subagent's prompt is the model's words.
        if (event === undefined || Predicate.hasProperty(session.source, "subagent")) return []
        return [
          { kind: "prompt", text: fromUser("message" in event ? event.message : textOf(event.item.content)).typed },
        ]
      }
      if (type !== "response_item" || !Responses.isItem(payload)) return []
      // Input to a command that is already running reaches no hook.
      return (yield* Responses.stepsOf(payload))
        .filter((step) => step.kind !== "call" || step.tool !== "write_stdin")
        .map((step) => (step.kind === "call" ? asHookCall(step, folder) : step))
    })

  return (entry) =>
    Either.map(stepsOf(entry), (steps) => ({
      transcript: session?.id,
      whole: false,
      workspace: session && [session.cwd],
      steps,
    }))
}
