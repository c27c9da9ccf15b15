/** Governs a tool set of the Vercel AI SDK. It relies only on the shape of a tool, so it does not import `ai`. */

import { types } from "node:util"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import type { Definition } from "../../../domain/kernel/Tool.ts"
import type * as Json from "../../../domain/shared/Json.ts"
import * as PlainTool from "../PlainTool.ts"
import { type Host, isInsideTool } from "./Host.ts"
import { asJsonSchema, convert, isStandard } from "./Inputs.ts"

interface Message {
  readonly role: string
  readonly content: string | ReadonlyArray<{ readonly type: string; readonly text?: string }>
}

export interface GovernOptions<Name> {
  /** The user's own words, or messages of which only the user's text counts. Give `[]` if the user said nothing. */
  readonly prompt: string | ReadonlyArray<Message>
  /** Tools without `execute`, to be offered although no policy applies to them and nothing records them. */
  readonly ungoverned?: ReadonlyArray<Name> | undefined
}

interface Execution {
  readonly toolCallId?: string
  readonly messages?: ReadonlyArray<Message>
  readonly abortSignal?: AbortSignal
}

interface Executable {
  readonly inputSchema?: unknown
  readonly execute: (input: unknown, execution?: Execution) => unknown
}

const isExecutable = (tool: object): tool is Executable => "execute" in tool && typeof tool.execute === "function"

const partsOf = ({ content }: Message): Exclude<Message["content"], string> =>
  typeof content === "string" ? [{ type: "text", text: content }] : content

const userTexts = (messages: ReadonlyArray<Message>): Array<string> =>
  messages
    .filter(({ role }) => role === "user")
    .flatMap(partsOf)
    .flatMap(({ type, text }) => (type === "text" && text ? [text] : []))

const messagesOf = (prompt: GovernOptions<unknown>["prompt"] | undefined): ReadonlyArray<Message> => {
  if (typeof prompt === "string") return [{ role: "user", content: prompt }]
  if (Array.isArray(prompt) && prompt.every((it) => it?.content !== undefined)) return prompt
  throw new TypeError("govern needs { prompt }: the user's words, or model messages as generateText takes them")
}

const MODELS_OWN_PARTS: ReadonlyArray<string> = ["text", "reasoning", "tool-call"]

/** Whether the model has read something that the kernel may not have: a file, a result, or a pasted document. */
const carriesOtherText = (messages: ReadonlyArray<Message>, said: ReadonlySet<string>): boolean =>
  messages.flatMap(partsOf).some(({ type }) => !MODELS_OWN_PARTS.includes(type)) ||
  userTexts(messages).some((text) => !said.has(text))

const jsonSchemaOf = (schema: unknown): Json.JsonObject | undefined => {
  if (isStandard(schema)) return convert(schema)
  if (typeof schema === "function") return jsonSchemaOf(schema())
  return Predicate.hasProperty(schema, "jsonSchema") ? asJsonSchema(schema.jsonSchema) : undefined
}

/** The SDK has validated the input before it calls `execute`, and a schema that transforms it cannot be run twice. */
const define = (name: string, { inputSchema }: Executable): Definition =>
  Either.getOrThrow(PlainTool.define({ name }, { ...PlainTool.UNCHECKED, jsonSchema: jsonSchemaOf(inputSchema) }))

/** A tool may stream results. The SDK gives the model only the last, so that is the one to record. */
const lastOf = async (output: unknown, onEach?: (value: unknown) => void): Promise<unknown> => {
  if (!Predicate.hasProperty(output, Symbol.asyncIterator)) return output
  let last: unknown
  for await (last of output as AsyncIterable<unknown>) onEach?.(last)
  return last
}

export const govern = <Tools extends Readonly<Record<string, object>>>(
  host: Host,
  tools: Tools,
  options: GovernOptions<keyof Tools> | undefined,
): Tools => {
  const texts = userTexts(messagesOf(options?.prompt))
  const said = new Set(isInsideTool() ? [] : texts)
  const elsewhere = Record.keys(Record.filter<string, object>(tools, (tool) => !isExecutable(tool)))
  const unlisted = elsewhere.find((name) => !options?.ungoverned?.includes(name))
  if (unlisted !== undefined) {
    throw new TypeError(
      `${unlisted} has no execute function, so no policy can stop it. Leave it out, or list it under \`ungoverned\`.`,
    )
  }

  // The prompt is recorded before the first call. If that fails, the next call tries again.
  let heard: Promise<unknown> | undefined
  const hear = (): Promise<unknown> => {
    heard ??= Promise.all(Array.from(said, host.hear)).catch((error) => {
      heard = undefined
      throw error
    })
    return heard
  }

  const governed = (tool: Executable, name: string): Executable => {
    let definition: Definition | undefined
    const call = async (input: unknown, execution?: Execution, onEach?: (value: unknown) => void): Promise<unknown> => {
      await hear()
      definition ??= define(name, tool)
      return host.call({
        definition,
        input,
        handler: (approved) => lastOf(tool.execute(approved, execution), onEach),
        id: execution?.toolCallId,
        signal: execution?.abortSignal,
        readUnseen: elsewhere.length > 0 || carriesOtherText(execution?.messages ?? [], said),
      })
    }
    // The stream ends only once the result is recorded, so the model never reads one that is not.
    const stream = (input: unknown, execution?: Execution): ReadableStream<unknown> =>
      new ReadableStream({
        start: async (controller) => {
          await call(input, execution, (value) => controller.enqueue(value))
          controller.close()
        },
      })
    return { ...tool, execute: types.isGeneratorFunction(tool.execute) ? stream : call }
  }

  return Record.map<string, object, object>(tools, (tool, name) =>
    isExecutable(tool) ? governed(tool, name) : tool,
  ) as Tools
}
