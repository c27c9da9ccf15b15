/**
 * Answers one hook event of a coding agent: what the hook must print, and how it must exit. A failure blocks a tool
 * call, but not the user's prompt. This touches none of the process's own state, so it can be called many times.
 */
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as ConfigProvider from "effect/ConfigProvider"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import type { Event } from "../../../domain/agents/Event.ts"
import { messageOf } from "../../../domain/shared/Errors.ts"
import { printable, shorten } from "../../../domain/shared/Text.ts"
import * as Database from "../../../layers/Database.ts"
import * as Lodestar from "../../../layers/Lodestar.ts"
import type { Agent, Variables } from "./Agent.ts"
import { agents, readEvent } from "./Events.ts"
import type { Flags } from "./Flags.ts"
import { type Environment, type Handled, handle } from "./Handle.ts"
import { markerOf } from "./Unrecorded.ts"

export interface Answer {
  /** 0 is an answer, 2 blocks what the agent was about to do, and 1 is a failure that blocks nothing. */
  readonly code: 0 | 1 | 2
  readonly stdout: string
  readonly stderr: string
}

const MOST_MESSAGE_CHARS = 2000

const signed = (message: string): string => `Lodestar: ${printable(shorten(message, MOST_MESSAGE_CHARS))}`

const line = (message: string): string => `lodestar: ${printable(message)}\n`

const answered = (agent: Agent, { objection, notice }: Handled): Answer => {
  const reply = objection
    ? agent.reply({ ...objection, reason: signed(objection.reason) })
    : notice && agent.notify(signed(notice))
  return { code: 0, stdout: reply ? `${JSON.stringify(reply)}\n` : "", stderr: "" }
}

/** Most errors name their own remedy. */
const withRemedy = (cause: Cause.Cause<unknown>): string => {
  const problem = messageOf(Cause.squash(cause)).replace(/\.$/, "")
  return problem.includes("`lodestar ") ? `${problem}.` : `${problem}. Run \`lodestar doctor\`.`
}

/** Losing such a prompt loses only what it would have vouched for. */
const isOnlyTyped = (event: Event): boolean => event.kind === "prompt" && event.foreign === "" && event.unseen !== true

const answerEvent = Effect.fnUntraced(function* (flags: Flags, event: Event, environment: Environment) {
  const agent = agents[flags.agent]
  const marker = yield* markerOf(event.session)
  const isUsersTurn = event.kind === "start" || event.kind === "prompt"
  // The marker is set first, so that it is also there if this process is killed or runs out of time.
  const mayBeLost = isUsersTurn && ((yield* marker.set) || isOnlyTyped(event))
  // At the end of a turn there is nothing left to block, and exit 2 would send the model back to work.
  if (mayBeLost || event.kind === "end") environment.onUnblockable?.()
  const store = Layer.provideMerge(Database.layer, Lodestar.layerKeys())
  const exit = yield* Effect.exit(Effect.provide(handle(flags, event, environment, marker.wasSet), store))
  if (Exit.isSuccess(exit)) {
    if (isUsersTurn || marker.wasSet) yield* marker.clear
    return answered(agent, exit.value)
  }
  const problem = withRemedy(exit.cause)
  if (mayBeLost) return answered(agent, { notice: `${problem} Until then, every tool call is blocked.` })
  if (event.kind === "after") yield* marker.set
  return { code: event.kind === "end" ? 1 : 2, stdout: "", stderr: line(problem) } satisfies Answer
})

const configOf = (variables: Variables): ConfigProvider.ConfigProvider =>
  ConfigProvider.fromMap(new Map(Record.toEntries(Record.filter(variables, Predicate.isString))), { pathDelim: "_" })

/** Never fails: whatever goes wrong becomes an answer. The caller keeps the deadline. */
export const answer = (flags: Flags, text: string, environment: Environment): Effect.Effect<Answer> =>
  Effect.suspend(() => {
    const logged: Array<string> = []
    const logger = Logger.make(({ message }) => logged.push(line(Arr.ensure(message).join(" "))))
    return Effect.gen(function* () {
      const event = yield* readEvent(agents[flags.agent], text, environment.variables)
      return event === undefined ? answered(agents[flags.agent], {}) : yield* answerEvent(flags, event, environment)
    }).pipe(
      Effect.provide(Logger.replace(Logger.defaultLogger, logger)),
      Effect.withConfigProvider(configOf(environment.variables)),
      Effect.catchAllCause((cause) => Effect.succeed<Answer>({ code: 2, stdout: "", stderr: line(withRemedy(cause)) })),
      Effect.map((it) => ({ ...it, stderr: logged.join("") + it.stderr })),
    )
  })
