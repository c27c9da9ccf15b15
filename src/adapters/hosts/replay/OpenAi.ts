import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { Json, select } from "../../../domain/shared/Json.ts"
import { Keyword } from "../../../domain/shared/Schemas.ts"
import { Content, decodeAs, type Excerpt, nullable, type Step, textOf } from "./Step.ts"

const FunctionCall = Schema.Struct({ name: Schema.String, arguments: nullable(Json) })

/** Passing over them would report a transcript as having no calls. */
const WithoutToolBlocks = Json.pipe(
  Schema.filter(
    (content) =>
      !select(content, ["type"]).some((type) => String(type).startsWith("tool_")) ||
      "it has Anthropic's tool blocks, which replay reads only in Claude Code's files",
  ),
)

const Message = Schema.Struct({
  role: Keyword("system", "developer", "user", "assistant", "tool", "function"),
  content: nullable(Schema.compose(WithoutToolBlocks, Content, { strict: false })),
  name: nullable(Schema.String),
  tool_calls: nullable(Schema.Array(Schema.Struct({ id: Schema.String, function: FunctionCall }))),
  function_call: nullable(FunctionCall),
  tool_call_id: nullable(Schema.String),
})

const Transcript = Schema.Struct({
  id: nullable(Schema.Union(Schema.String, Schema.Number)),
  cwd: nullable(Schema.String),
  messages: Schema.Array(Message),
})

const decodeArguments = decodeAs(Schema.parseJson(Json), "JSON")

const callOf = (id: string, { name, arguments: given }: typeof FunctionCall.Type): Step => ({
  kind: "call",
  id,
  tool: name,
  arguments: typeof given === "string" ? decodeArguments(given || "{}") : Either.right(given ?? {}),
})

/** A system prompt vouches for nothing, as programs put retrieved text in it. */
const stepsOf = (message: typeof Message.Type): Array<Step> => {
  const { role, content, function_call } = message
  if (role === "user") return [{ kind: "prompt", text: textOf(content) }]
  if (role === "tool" || role === "function") {
    return [{ kind: "result", id: message.tool_call_id ?? message.name ?? "", output: textOf(content), failed: false }]
  }
  const calls =
    message.tool_calls ?? (function_call === undefined ? [] : [{ id: function_call.name, function: function_call }])
  return calls.map((call) => callOf(call.id, call.function))
}

export const fromTranscript = (value: unknown): Either.Either<Excerpt, string> =>
  Either.map(decodeAs(Transcript, "an OpenAI chat transcript")(value), ({ id, cwd, messages }) => ({
    transcript: id?.toString(),
    whole: true,
    workspace: cwd === undefined ? [] : [cwd],
    steps: messages.flatMap(stepsOf),
  }))

export const fromMessage = (value: unknown): Either.Either<Excerpt, string> =>
  Either.map(decodeAs(Message, "an OpenAI chat message")(value), (message) => ({
    transcript: undefined,
    whole: false,
    steps: stepsOf(message),
  }))
