import * as path from "node:path"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import { messageOf } from "../../../domain/shared/Errors.ts"
import { BadFile, fileLines, type Line, MAX_LINE_BYTES } from "../Lines.ts"
import * as ClaudeCode from "./ClaudeCode.ts"
import * as Codex from "./Codex.ts"
import * as Messages from "./Messages.ts"
import * as OwnLog from "./OwnLog.ts"
import type { Excerpt } from "./Step.ts"

export interface NamedExcerpt extends Excerpt {
  readonly transcript: string
}

type Read = Either.Either<Excerpt, string>

const has = Predicate.hasProperty
const TOO_LONG = `longer than ${MAX_LINE_BYTES / 2 ** 20} MiB`

const CODEX_ENTRY = /^(?:session_meta|turn_context|response_item|event_msg)$/

type CodexReader = ReturnType<typeof Codex.reader>

const isResponsesItem = (value: unknown): boolean =>
  has(value, "type") && /_call(?:_output)?$|^(?:reasoning|item_reference|mcp_list_tools)$/.test(String(value.type))

/** Recognises a value's format by its keys. */
const excerptsOf = (value: unknown, fromCodex: CodexReader, isOutermost = true): Array<Read> => {
  if (Array.isArray(value)) {
    if (has(value[0], "role") || isResponsesItem(value[0])) return [Messages.fromTranscript({ messages: value })]
    if (isOutermost) return value.flatMap((item) => excerptsOf(item, fromCodex, false))
  }
  if (has(value, "messages")) return [Messages.fromTranscript(value)]
  if (has(value, "role") || isResponsesItem(value)) return [Messages.fromItem(value)]
  if (has(value, "payload_hash")) return [OwnLog.fromEvent(value)]
  if (has(value, "type") && (value.type === "user" || value.type === "assistant")) return [ClaudeCode.fromEntry(value)]
  if (has(value, "type") && has(value, "payload") && CODEX_ENTRY.test(String(value.type))) return [fromCodex(value)]
  // An export's checkpoint, and Claude Code's summaries and snapshots, hold no calls.
  if (has(value, "heads") || has(value, "type")) return []
  if (has(value, "input") || has(value, "output")) return [Messages.fromTranscript(value)]
  return [Either.left("not an OpenAI or Anthropic conversation, a Claude Code or Codex session, or a Lodestar export")]
}

const parse = (text: string | undefined): Either.Either<unknown, string> =>
  text === undefined
    ? Either.left(TOO_LONG)
    : Either.try({ try: (): unknown => JSON.parse(text), catch: (cause) => `not JSON (${messageOf(cause)})` })

/** One JSON document over many lines has to be read whole. A syntax error is placed on its line. */
const asOneDocument = (file: string): Effect.Effect<Line, BadFile, FileSystem> =>
  Effect.gen(function* () {
    const lines: Array<string> = []
    let size = 0
    yield* Stream.runForEach(fileLines(file), ({ number, text }) => {
      size += text?.length ?? MAX_LINE_BYTES
      lines[number - 1] = text ?? ""
      return size < MAX_LINE_BYTES ? Effect.void : new BadFile({ file, problem: `${TOO_LONG}; save it as JSON Lines` })
    })
    const text = lines.join("\n")
    const position = Either.match(parse(text), {
      onLeft: (problem) => /position (\d+)/.exec(problem)?.[1],
      onRight: () => "0",
    })
    return { number: text.slice(0, Number(position ?? 0)).split("\n").length, text }
  })

/** The conversations in a file, as it is read. A line that cannot be read is given in its place, and spoils no other. */
export const read = (file: string): Stream.Stream<Either.Either<NamedExcerpt, BadFile>, BadFile, FileSystem> =>
  Stream.suspend(() => readWith(file, Codex.reader()))

const readWith = (file: string, fromCodex: CodexReader): ReturnType<typeof read> =>
  Stream.runHead(fileLines(file)).pipe(
    Effect.map((first) =>
      Option.exists(first, ({ text }) => /[[{,]$/.test(text ?? ""))
        ? Stream.fromEffect(asOneDocument(file))
        : fileLines(file),
    ),
    Stream.unwrap,
    Stream.mapConcat(({ number, text }) => {
      const excerpts = Either.match(parse(text), {
        onLeft: (problem): Array<Read> => [Either.left(problem)],
        onRight: (value) => excerptsOf(value, fromCodex),
      })
      const position = (index: number): string => (excerpts.length > 1 ? `item ${index + 1}` : `line ${number}`)
      return excerpts.map((excerpt, index) =>
        Either.mapBoth(excerpt, {
          onLeft: (problem) =>
            new BadFile({
              file,
              line: number,
              problem: excerpts.length > 1 ? `${position(index)} is ${problem}` : problem,
            }),
          onRight: (it) => ({ ...it, transcript: it.transcript ?? (it.whole ? position(index) : path.basename(file)) }),
        }),
      )
    }),
  )
