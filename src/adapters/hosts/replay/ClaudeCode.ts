import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { Blocks, blocksOf, toolSteps } from "./Blocks.ts"
import { decodeAs, type Excerpt, nullable, type Step } from "./Step.ts"

const Entry = Schema.Struct({
  type: Schema.Literal("user", "assistant"),
  sessionId: nullable(Schema.String),
  parentUuid: nullable(Schema.String),
  cwd: nullable(Schema.String),
  isMeta: nullable(Schema.Boolean),
  isSidechain: nullable(Schema.Boolean),
  isCompactSummary: nullable(Schema.Boolean),
  message: Schema.Struct({ content: Blocks }),
})

/** Claude Code puts command output and reminders in the user's turn, inside tags such as `<bash-stdout>`. */
const WRAPPED =
  /<(system-reminder|(?:bash|local-command)-[a-z]+|[a-z-]+-(?:notification|hook|message)|ide_[a-z_]+)(?<!bash-input|command-message)[\s>](?:.*<\/\1>|.*)/gs

const typedByUser = (text: string): string => text.replace(WRAPPED, " ").trim()

const stepsOf = (entry: typeof Entry.Type): Array<Step> => {
  // A subagent's prompt and a summary are the model's words, whatever role they are filed under.
  const isPerson = entry.type === "user" && !entry.isMeta && !entry.isSidechain && !entry.isCompactSummary
  return blocksOf(entry.message.content).flatMap((block): Array<Step> => {
    const text = block.type === "text" && isPerson ? typedByUser(block.text ?? "") : ""
    if (text !== "") return [{ kind: "prompt", text }]
    return toolSteps(block).map((step) => (step.kind === "call" ? { ...step, coding: { cwd: entry.cwd } } : step))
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
