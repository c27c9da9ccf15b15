/**
 * Answers one hook event of a coding agent. It reads the event, builds Lodestar for the event's session, and says what
 * the hook must print and how it must exit. It touches none of the process's own state, so it can be called many times.
 */

import * as path from "node:path"
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as ConfigProvider from "effect/ConfigProvider"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Redacted from "effect/Redacted"
import { movedSettings } from "../../../domain/agents/Agents.ts"
import type { Call, Event, Objection } from "../../../domain/agents/Event.ts"
import { isOfServer } from "../../../domain/agents/ServerTools.ts"
import { credentialsOf } from "../../../domain/mcp/Identity.ts"
import { messageOf } from "../../../domain/shared/Errors.ts"
import { printable, shorten } from "../../../domain/shared/Text.ts"
import * as Database from "../../../layers/Database.ts"
import * as Lodestar from "../../../layers/Lodestar.ts"
import * as Override from "../../../layers/Override.ts"
import { Store } from "../../../services/ledger/Store.ts"
import { userHome } from "../../../services/ledger/UserHome.ts"
import { PolicyFiles } from "../../../services/policy/PolicyFiles.ts"
import { inferWorkspace } from "../Workspace.ts"
import type { Agent, Variables } from "./Agent.ts"
import * as Conversation from "./Conversation.ts"
import { agents, readEvent } from "./Events.ts"
import type { Flags } from "./Flags.ts"
import { govern, sparingContext } from "./Govern.ts"

export interface Environment {
  /** The variables that the agent gave its hook. */
  readonly variables: Variables
  /** The folders that Lodestar runs from. The agent may not change them. */
  readonly ownCode: ReadonlyArray<string>
  /** Called as soon as the event is known to be one that a failure must not block. */
  readonly onUnblockable?: () => void
}

export interface Answer {
  /** 0 is an answer, 2 blocks what the agent was about to do, and 1 is a failure that blocks nothing. */
  readonly code: 0 | 1 | 2
  readonly stdout: string
  readonly stderr: string
}

const MOST_REASON_CHARS = 2000

const replyLine = (agent: Agent, { decision, reason }: Objection): string =>
  `${JSON.stringify(agent.reply({ decision, reason: `Lodestar: ${printable(shorten(reason, MOST_REASON_CHARS))}` }))}\n`

const handle = Effect.fnUntraced(function* (flags: Flags, event: Event, { variables, ownCode }: Environment) {
  const agent = agents[flags.agent]
  const isExcepted = (call: Call): boolean => flags.exceptServers.some((name) => isOfServer(agent.name, call, name))
  // The proxy has the call, but the session has its text, in case the result never comes.
  const unseen = event.unseen === true || (event.kind === "before" && isExcepted(event.call))
  const { folder, untrusted } = yield* Conversation.join({ ...event, unseen }, agent.resultMarker)
  const files = yield* PolicyFiles
  const project = yield* files.project(folder)
  // The agent runs hooks in whichever folder it has gone to.
  const fromRoot = (given: string): string => path.resolve(project.root, given)
  const ownPolicy = project.intruder === undefined ? Effect.succeed(project.policyFile) : files.policyFor(folder)
  const policyFile = flags.policy === undefined ? ownPolicy : Effect.succeed(fromRoot(flags.policy))
  // A checkpoint needs no policy, so a broken one does not stand in its way.
  const policy = event.kind === "end" ? undefined : yield* policyFile
  const lodestar = Lodestar.layer({
    cwd: folder,
    policy: policy ?? { extends: "coding" },
    secrets: credentialsOf([], variables).map(Redacted.make),
    store: Layer.succeed(Store, yield* Store),
    overrides: [
      sparingContext,
      // The search for the project is not made twice.
      Override.make(PolicyFiles, () => ({ project: () => Effect.succeed(project) })),
    ],
    checkpoints: event.kind === "end",
    session: {
      id: event.session,
      actor: agent.name,
      workspace: [...inferWorkspace(project.root, [], yield* userHome), ...flags.workspace.map(fromRoot)],
      bases: ["call" in event ? event.call.cwd : event.cwd],
      assumeUntrusted: untrusted,
    },
  })
  const guarded = [...ownCode, ...Arr.fromNullable(policy), ...movedSettings(variables)]
  return yield* Effect.provide(govern(event, { ask: flags.ask, isExcepted, guarded }), lodestar)
})

const configOf = (variables: Variables): ConfigProvider.ConfigProvider =>
  ConfigProvider.fromMap(new Map(Record.toEntries(Record.filter(variables, Predicate.isString))), { pathDelim: "_" })

/** Never fails: whatever goes wrong becomes an answer. The caller keeps the deadline. */
export const answer = (flags: Flags, text: string, environment: Environment): Effect.Effect<Answer> =>
  Effect.suspend(() => {
    const agent = agents[flags.agent]
    let failureCode: 1 | 2 = 2
    let stderr = ""
    const say = (message: string): void => {
      stderr += `lodestar: ${printable(message)}\n`
    }
    const logger = Logger.make(({ message }) => say(Arr.ensure(message).join(" ")))
    return Effect.gen(function* () {
      const event = yield* readEvent(agent, text, environment.variables)
      if (event === undefined) return undefined
      if (event.kind === "end") {
        // There is nothing left to block, and exit 2 would send the model back to work.
        failureCode = 1
        environment.onUnblockable?.()
      }
      const store = Layer.provideMerge(Database.layer, Lodestar.layerKeys())
      return yield* Effect.provide(handle(flags, event, environment), store)
    }).pipe(
      Effect.provide(Logger.replace(Logger.defaultLogger, logger)),
      Effect.withConfigProvider(configOf(environment.variables)),
      Effect.matchCause({
        onSuccess: (objection): Answer => ({ code: 0, stdout: objection ? replyLine(agent, objection) : "", stderr }),
        onFailure: (cause): Answer => {
          say(messageOf(Cause.squash(cause)))
          return { code: failureCode, stdout: "", stderr }
        },
      }),
    )
  })
