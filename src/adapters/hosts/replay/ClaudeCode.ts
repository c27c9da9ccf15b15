import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { Json } from "../../../domain/shared/Json.ts"
import { Content, decodeAs, type Excerpt, nullable, type Step, textOf } from "./Step.ts"

const Block = Schema.Struct({
  type: Schema.String,
  text: nullable(Schema.String),
  id: nullable(Schema.String),
  name: nullable(Schema.String),
  input: nullable(Json),
  tool_use_id: nullable(Schema.String),
  content: nullable(Json),
  is_error: nullable(Schema.Boolean),
})

const Entry = Schema.Struct({
  type: Schema.Literal("user", "assistant"),
  sessionId: nullable(Schema.String),
  parentUuid: nullable(Schema.String),
  cwd: nullable(Schema.String),
  isMeta: nullable(Schema.Boolean),
  isSidechain: nullable(Schema.Boolean),
  isCompactSummary: nullable(Schema.Boolean),
  message: Schema.Struct({ content: Schema.Union(Schema.String, Schema.Array(Block)) }),
})

/** Claude Code puts command output and reminders in the user's turn, inside tags such as `<bash-stdout>`. */
const WRAPPED =
  /<(system-reminder|(?:bash|local-command)-[a-z]+|[a-z-]+-(?:notification|hook|message)|ide_[a-z_]+)(?<!bash-input|command-message)[\s>](?:.*<\/\1>|.*)/gs

const typedByUser = (text: string): string => text.replace(WRAPPED, " ").trim()

const stepsOf = (entry: typeof Entry.Type): Array<Step> => {
  const { content } = entry.message
  const blocks: ReadonlyArray<typeof Block.Type> =
    typeof content === "string" ? [{ type: "text", text: content }] : content
  // A subagent's prompt and a summary are the model's words, whatever role they are filed under.
  const isPerson = entry.type === "user" && !entry.isMeta && !entry.isSidechain && !entry.isCompactSummary
  return blocks.flatMap(({ type, text = "", id = "", name = "", input = {}, ...result }): Array<Step> => {
    if (type === "tool_use") {
      return [{ kind: "call", id, tool: name, arguments: Either.right(input), coding: { cwd: entry.cwd } }]
    }
    if (type === "tool_result") {
      const output = Schema.is(Content)(result.content) ? textOf(result.content) : (result.content ?? "")
      return [{ kind: "result", id: result.tool_use_id ?? "", output, failed: result.is_error === true }]
    }
    return type === "text" && isPerson && typedByUser(text) !== "" ? [{ kind: "prompt", text: typedByUser(text) }] : []
  })
}

export const fromEntry = (value: unknown): Either.Either<Excerpt, string> =>
  Either.map(decodeAs(Entry, "a Claude Code entry")(value), (entry) => ({
    transcript: entry.sessionId,
    whole: false,
    continues: entry.parentUuid !== undefined,
    workspace: entry.cwd === undefined ? undefined : [entry.cwd],
    steps: stepsOf(entry),
  }))
