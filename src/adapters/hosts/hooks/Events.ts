import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import type { AgentName } from "../../../domain/agents/Agents.ts"
import type { Event } from "../../../domain/agents/Event.ts"
import { messageOf } from "../../../domain/shared/Errors.ts"
import { describe } from "../../../domain/shared/Schemas.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import type { Agent, Variables } from "./Agent.ts"
import { claudeCode } from "./ClaudeCode.ts"
import { codex } from "./Codex.ts"
import { geminiCli } from "./GeminiCli.ts"

export const agents: Readonly<Record<AgentName, Agent>> = { "claude-code": claudeCode, "gemini-cli": geminiCli, codex }

export class BadEvent extends Schema.TaggedError<BadEvent>()("BadEvent", { problem: Schema.String }) {
  override get message(): string {
    return `Cannot read the hook event: ${this.problem}`
  }
}

const Named = Schema.Struct({ hook_event_name: Schema.String, tool_name: Schema.optional(Schema.Unknown) })

/** These name a tool, but come after the gate. */
const PASSIVE = ["PermissionRequest", "PermissionDenied"]

/** Gives nothing for an event that is none of Lodestar's business. */
export const readEvent = (
  agent: Agent,
  text: string,
  variables: Variables,
  pid?: number,
): Either.Either<Event | undefined, BadEvent> =>
  Either.gen(function* () {
    const raw = yield* Either.try({
      try: (): unknown => JSON.parse(text),
      // The parser's message quotes the text, which may hold a credential.
      catch: (error) => (text.trim() === "" ? "standard input is empty" : `it is not JSON${positionIn(error)}`),
    })
    const { hook_event_name: name, tool_name } = yield* Either.mapLeft(Schema.decodeUnknownEither(Named)(raw), describe)
    const read = Object.hasOwn(agent.events, name) ? agent.events[name] : undefined
    if (read !== undefined) return yield* Either.mapLeft(read(raw, variables, pid), describe)
    if (tool_name === undefined || PASSIVE.includes(name)) return undefined
    return yield* Either.left(`${agent.name} has no tool event "${shorten(name, 50)}"; is this hook for another agent?`)
  }).pipe(Either.mapLeft((problem) => new BadEvent({ problem })))

const positionIn = (error: unknown): string => / at position \d+/.exec(messageOf(error))?.[0] ?? ""
