import * as Command from "@effect/platform/Command"
import type { CommandExecutor } from "@effect/platform/CommandExecutor"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Mailbox from "effect/Mailbox"
import * as Schema from "effect/Schema"
import type { Scope } from "effect/Scope"
import * as Stream from "effect/Stream"
import { MAX_BYTES } from "../../../domain/Json.ts"
import { lines } from "../Lines.ts"
import * as JsonRpc from "./JsonRpc.ts"

export class ServerError extends Schema.TaggedError<ServerError>()("ServerError", { problem: Schema.String }) {
  override get message(): string {
    return `The MCP server ${this.problem}`
  }
}

/** The server behind the proxy. */
export interface Server {
  /** Tells servers apart across runs. */
  readonly identity: ReadonlyArray<string>
  readonly send: (message: JsonRpc.Message) => Effect.Effect<void>
  /** Sends a request and waits for its response. Interrupting it tells the server to stop. */
  readonly request: (id: JsonRpc.Id, message: JsonRpc.Message) => Effect.Effect<JsonRpc.Received, ServerError>
  /** The server's own requests and notifications. */
  readonly initiatives: Stream.Stream<JsonRpc.Received>
  /** Fails when the server has gone. */
  readonly gone: Effect.Effect<never, ServerError>
}

export type Launch = readonly [command: string, ...args: Array<string>]

const SHUTDOWN_GRACE = "1 second"

/** Lodestar's own settings include a database password and a key's passphrase. */
const WITHHELD = ["LODESTAR_DATABASE_URL", "LODESTAR_PASSPHRASE", "LODESTAR_KEY"]

/** Starts a server with this process's environment, less the `withheld` variables. */
export const spawn = Effect.fnUntraced(function* (
  launch: Launch,
  withheld: ReadonlyArray<string> = [],
): Effect.fn.Return<Server, ServerError, CommandExecutor | Scope> {
  const [program] = launch
  const child = yield* Command.make(...launch).pipe(
    Command.env(Object.fromEntries([...WITHHELD, ...withheld].map((name) => [name, ""]))),
    Command.stderr("inherit"),
    Command.start,
    Effect.mapError(
      (error) =>
        new ServerError({ problem: `${program} will not start (${error.description}); check the command after --` }),
    ),
  )
  const outbox = yield* Mailbox.make<string>()
  const initiatives = yield* Mailbox.make<JsonRpc.Received>()
  const gone = yield* Deferred.make<never, ServerError>()
  const waiting = new Map<JsonRpc.Id | null | undefined, Deferred.Deferred<JsonRpc.Received, ServerError>>()

  const route = Either.match({
    onLeft: ({ id, method, problem }: JsonRpc.Unreadable) => {
      const waiter = method === undefined ? waiting.get(id) : undefined
      return waiter === undefined
        ? Effect.logWarning(`Dropped a line from the server that ${problem}`)
        : Deferred.fail(waiter, new ServerError({ problem: `sent a response that ${problem}` }))
    },
    // A response that nobody waits for is dropped, so a server cannot answer a call that is still held.
    onRight: (received: JsonRpc.Received) => {
      const { method, result, error } = received.message
      if (method !== undefined && result === undefined && error === undefined) return initiatives.offer(received)
      const waiter = waiting.get(received.message.id)
      return waiter === undefined ? Effect.void : Deferred.succeed(waiter, received)
    },
  })

  const ending = Effect.match(Effect.timeout(child.exitCode, SHUTDOWN_GRACE), {
    onSuccess: (code) => `exited with code ${code}`,
    onFailure: () => "was killed, or closed its output",
  })
  yield* Stream.runForEach(lines(child.stdout, MAX_BYTES), (line) => route(JsonRpc.parse(line))).pipe(
    Effect.ignore,
    Effect.zipRight(ending),
    Effect.flatMap((how) => Deferred.fail(gone, new ServerError({ problem: `${program} ${how}` }))),
    Effect.forkScoped,
  )
  yield* Mailbox.toStream(outbox).pipe(Stream.encodeText, Stream.run(child.stdin), Effect.ignore, Effect.forkScoped)

  // As MCP has it: close the input, then SIGTERM, then SIGKILL.
  const unlessStopped = (step: Effect.Effect<unknown, unknown>): Effect.Effect<void> =>
    step.pipe(
      Effect.timeout(SHUTDOWN_GRACE),
      Effect.interruptible,
      Effect.ignore,
      Effect.whenEffect(child.isRunning),
      Effect.ignore,
    )
  yield* Effect.addFinalizer(() =>
    Effect.forEach(
      [Effect.zipRight(outbox.end, child.exitCode), child.kill("SIGTERM"), child.kill("SIGKILL")],
      unlessStopped,
    ),
  )

  const send = (message: JsonRpc.Message): Effect.Effect<void> =>
    Effect.asVoid(outbox.offer(`${JSON.stringify(message)}\n`))

  const request = Effect.fnUntraced(function* (id: JsonRpc.Id, message: JsonRpc.Message) {
    const response = yield* Deferred.make<JsonRpc.Received, ServerError>()
    waiting.set(id, response)
    yield* send(message)
    return yield* Effect.raceFirst(response, gone).pipe(
      Effect.onInterrupt(() => send(JsonRpc.notification("notifications/cancelled", { requestId: id }))),
      Effect.ensuring(Effect.sync(() => waiting.delete(id))),
    )
  })

  return { identity: launch, send, request, initiatives: Mailbox.toStream(initiatives), gone: Deferred.await(gone) }
})
