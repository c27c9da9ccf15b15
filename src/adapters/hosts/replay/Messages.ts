/** Reads conversations of the model APIs: OpenAI's Chat Completions and Responses, and Anthropic's Messages. */

import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { Json } from "../../../domain/shared/Json.ts"
import { Keyword } from "../../../domain/shared/Schemas.ts"
import { Blocks, blocksOf, toolSteps } from "./Blocks.ts"
import * as Responses from "./Responses.ts"
import { argumentsOf, decodeAs, type Excerpt, nullable, type Step, textOf } from "./Step.ts"

const FunctionCall = Schema.Struct({ name: Schema.String, arguments: nullable(Json) })

const Message = Schema.Struct({
  role: Keyword("system", "developer", "user", "assistant", "tool", "function"),
  content: nullable(Blocks),
  name: nullable(Schema.String),
  tool_calls: nullable(Schema.Array(Schema.Struct({ id: Schema.String, function: FunctionCall }))),
  function_call: nullable(FunctionCall),
  tool_call_id: nullable(Schema.String),
})

const Items = Schema.Array(Schema.Unknown)

const Transcript = Schema.Struct({
  id: nullable(Schema.Union(Schema.String, Schema.Number)),
  cwd: nullable(Schema.String),
  messages: nullable(Items),
  input: nullable(Schema.Union(Schema.String, Items)),
  output: nullable(Items),
})

/** A system prompt vouches for nothing, as programs put retrieved text in it. */
const stepsOf = (message: typeof Message.Type): Array<Step> => {
  const { role, content = [], function_call } = message
  if (role === "tool" || role === "function") {
    return [{ kind: "result", id: message.tool_call_id ?? message.name ?? "", output: textOf(content), failed: false }]
  }
  const steps = blocksOf(content).flatMap(toolSteps)
  // Anthropic's API files tool results under the user's role.
  if (role === "user")
    return steps.length > 0 && textOf(content) === "" ? steps : [...steps, { kind: "prompt", text: textOf(content) }]
  const calls =
    message.tool_calls ?? (function_call === undefined ? [] : [{ id: function_call.name, function: function_call }])
  return [
    ...steps,
    ...calls.map(
      ({ id, function: it }): Step => ({ kind: "call", id, tool: it.name, arguments: argumentsOf(it.arguments) }),
    ),
  ]
}

const decodeMessage = decodeAs(Message, "a message")

const stepsOfItem = (value: unknown): Either.Either<Array<Step>, string> =>
  Responses.isItem(value) ? Responses.stepsOf(value) : Either.map(decodeMessage(value), stepsOf)

export const fromTranscript = (value: unknown): Either.Either<Excerpt, string> =>
  Either.gen(function* () {
    const { id, cwd, messages, input, output = [] } = yield* decodeAs(Transcript, "a transcript")(value)
    const items = messages ?? [
      ...(typeof input === "string" ? [{ role: "user", content: input }] : (input ?? [])),
      ...output,
    ]
    const steps = yield* Either.all(
      items.map((item, at) =>
        Either.mapLeft(stepsOfItem(item), (problem) => `a transcript whose entry ${at + 1} is ${problem}`),
      ),
    )
    // A response by itself is one turn of a longer conversation.
    if (messages === undefined && input === undefined)
      return { transcript: undefined, whole: false, steps: steps.flat() }
    return { transcript: id?.toString(), whole: true, workspace: cwd === undefined ? [] : [cwd], steps: steps.flat() }
  })

export const fromItem = (value: unknown): Either.Either<Excerpt, string> =>
  Either.map(stepsOfItem(value), (steps) => ({ transcript: undefined, whole: false, steps }))
