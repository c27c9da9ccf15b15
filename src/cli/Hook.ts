import { createRequire } from "node:module"
import * as path from "node:path"
import { fileURLToPath } from "node:url"
import { parseArgs } from "node:util"
import * as Arr from "effect/Array"
import * as Cause from "effect/Cause"
import * as Config from "effect/Config"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type { Agent } from "../adapters/hosts/hooks/Agent.ts"
import * as Conversation from "../adapters/hosts/hooks/Conversation.ts"
import { agents, BadEvent, readEvent } from "../adapters/hosts/hooks/Events.ts"
import { govern, sparingContext } from "../adapters/hosts/hooks/Govern.ts"
import { wholeText } from "../adapters/hosts/WholeText.ts"
import type { Call, Event, Objection } from "../domain/agents/Event.ts"
import { isOfServer } from "../domain/agents/ServerTools.ts"
import { AGENTS, TIMEOUT_SECONDS } from "../domain/agents/Wiring.ts"
import { credentialsOf } from "../domain/mcp/Identity.ts"
import { messageOf } from "../domain/shared/Errors.ts"
import { MAX_BYTES } from "../domain/shared/Json.ts"
import { describe } from "../domain/shared/Schemas.ts"
import { printable, shorten } from "../domain/shared/Text.ts"
import { Span } from "../domain/shared/Time.ts"
import * as Database from "../layers/Database.ts"
import * as Lodestar from "../layers/Lodestar.ts"
import * as Override from "../layers/Override.ts"
import { Store } from "../services/ledger/Store.ts"
import { PolicyFiles } from "../services/policy/PolicyFiles.ts"
import { failClosed, say } from "./FailClosed.ts"
import { inferWorkspace } from "./Workspace.ts"

const FLAGS = {
  policy: { type: "string" },
  workspace: { type: "string", multiple: true },
  "except-server": { type: "string", multiple: true },
  "no-ask": { type: "boolean" },
  deadline: { type: "string", default: `${TIMEOUT_SECONDS / 2}s` },
} as const

const parse = (words: ReadonlyArray<string>) => {
  const { values, positionals } = parseArgs({ args: [...words], options: FLAGS, allowPositionals: true })
  const name = AGENTS.find((it) => it === positionals.join(" "))
  if (name === undefined) throw new TypeError(`Name the agent: lodestar hook ${AGENTS.join("|")}`)
  const deadline = Either.getOrThrowWith(Schema.decodeEither(Span)(values.deadline), describe)
  return { ...values, agent: agents[name], deadline: Duration.min(deadline, Duration.days(1)) }
}
type Flags = ReturnType<typeof parse>

/** An event holds both a call's arguments and its result. */
const MOST_EVENT_BYTES = 2 * MAX_BYTES

const standardInput: Effect.Effect<string, BadEvent> = Effect.suspend(() =>
  wholeText(process.stdin, MOST_EVENT_BYTES),
).pipe(
  Effect.mapError(messageOf),
  Effect.filterOrFail(Predicate.isString, () => `it is larger than ${MOST_EVENT_BYTES / 2 ** 20} MiB`),
  Effect.mapError((problem) => new BadEvent({ problem })),
)

const MOST_REASON_CHARS = 2000

const answer = (agent: Agent, { decision, reason }: Objection): Effect.Effect<void> =>
  Effect.async((resume) => {
    const reply = agent.reply({ decision, reason: `Lodestar: ${printable(shorten(reason, MOST_REASON_CHARS))}` })
    process.stdout.write(`${JSON.stringify(reply)}\n`, (error) => resume(error ? Effect.die(error) : Effect.void))
  })

/** However Lodestar was installed: the bundle, and the one package that it loads. */
const OWN_CODE = [
  fileURLToPath(import.meta.url),
  createRequire(import.meta.url).resolve("better-sqlite3/package.json"),
].map(path.dirname)

const movedSettings = ({ settings: [variable, ...files] }: Agent): Effect.Effect<Array<string>> =>
  Effect.match(Config.nonEmptyString(variable), {
    onFailure: () => [],
    onSuccess: (folder) => files.map((file) => path.resolve(folder, file)),
  })

const handle = Effect.fnUntraced(function* (flags: Flags, event: Event) {
  const { agent } = flags
  const isExcepted = (call: Call): boolean =>
    (flags["except-server"] ?? []).some((name) => isOfServer(agent.name, call, name))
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
    secrets: credentialsOf([], process.env).map(Redacted.make),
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
      workspace: [...inferWorkspace(project.root, []), ...(flags.workspace ?? []).map(fromRoot)],
      bases: ["call" in event ? event.call.cwd : event.cwd],
      assumeUntrusted: untrusted,
    },
  })
  const guarded = [...OWN_CODE, ...Arr.fromNullable(policy), ...(yield* movedSettings(agent))]
  yield* govern(event, { ask: flags["no-ask"] !== true, isExcepted, guarded }).pipe(
    Effect.flatMap((objection) => (objection === undefined ? Effect.void : answer(agent, objection))),
    Effect.provide(lodestar),
  )
})

const logger = Logger.make(({ message }) => say(Arr.ensure(message).join(" ")))

/**
 * All of `lodestar hook`, given the words after `hook`. It ends the process: with 0 once it has answered, and with 2
 * after any failure. It runs at every tool call, so it loads neither the argument parser nor Node's other services.
 */
export const run = (words: ReadonlyArray<string>): void => {
  const guard = failClosed()
  const flags = Either.getOrElse(Either.try({ try: () => parse(words), catch: messageOf }), guard.fail)
  guard.allow(Duration.toMillis(flags.deadline))
  Effect.gen(function* () {
    const event = yield* readEvent(flags.agent, yield* standardInput, process.env)
    if (event === undefined) return
    // There is nothing left to block, and exit 2 would send the model back to work.
    if (event.kind === "end") guard.relax()
    yield* Effect.provide(handle(flags, event), Layer.provideMerge(Database.layer, Lodestar.layerKeys()))
  }).pipe(
    Effect.provide(Logger.replace(Logger.defaultLogger, logger)),
    Effect.matchCause({ onSuccess: () => process.exit(0), onFailure: (cause) => guard.fail(Cause.squash(cause)) }),
    Effect.runFork,
  )
}
