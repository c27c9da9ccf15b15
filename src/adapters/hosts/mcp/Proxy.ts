import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberMap from "effect/FiberMap"
import * as Stream from "effect/Stream"
import { InvalidInput } from "../../../domain/Errors.ts"
import { MAX_BYTES } from "../../../domain/Json.ts"
import { printable, shorten } from "../../../domain/Text.ts"
import type * as Tool from "../../../domain/Tool.ts"
import * as CallerSessions from "../../../services/CallerSessions.ts"
import * as Session from "../../../services/Session.ts"
import * as ToolCatalog from "../../../services/ToolCatalog.ts"
import { lines } from "../Lines.ts"
import * as JsonRpc from "./JsonRpc.ts"
import * as Results from "./Results.ts"
import type { Server } from "./Server.ts"
import * as Toolbox from "./Toolbox.ts"
import * as ToolCall from "./ToolCall.ts"

export interface Options<E> {
  readonly server: Server
  /** Where the agent may write through the server, and what the server reads a relative path against. */
  readonly workspace: ReadonlyArray<string>
  readonly bases: ReadonlyArray<string>
  /** Lodestar's own tools, served beside the server's. */
  readonly tools: ReadonlyArray<Tool.Any>
  /** How long a held call waits before it tells the agent to retry. */
  readonly wait: Duration.DurationInput
  /** By default one per project and caller. */
  readonly session: string | undefined
  readonly input: Stream.Stream<Uint8Array, E>
  readonly output: (line: string) => Effect.Effect<void>
}

/** Just under the 60 seconds after which MCP clients give up on a call. */
export const DEFAULT_WAIT: Duration.DurationInput = "55 seconds"

export const MAX_IN_FLIGHT = 1000
const DRAIN_WITHIN = "60 seconds"

/** Relays MCP between a client and a server, and puts every tool call through the kernel. Ends when either side does. */
export const serve = Effect.fnUntraced(
  function* <E>(options: Options<E>) {
    const { server } = options
    const callers = yield* CallerSessions.CallerSessions
    const { project } = yield* Session.Session
    const toolbox = yield* Toolbox.make(server, options.tools)
    const inFlight = yield* FiberMap.make<JsonRpc.Id>()
    const clientGone = yield* Deferred.make<void>()
    const relay = ({ text }: JsonRpc.Received): Effect.Effect<void> => options.output(`${text}\n`)
    const toClient = (message: JsonRpc.Message): Effect.Effect<void> => relay(JsonRpc.received(message))
    const bases = new Set(options.bases)
    const folders = () => ({ workspace: options.workspace, bases: [...bases] })
    const around = { server, toolbox, folders, wait: options.wait, toClient, clientGone: Deferred.await(clientGone) }
    let caller = "mcp-client"

    const call = (id: JsonRpc.Id, request: JsonRpc.Received, actor: string) =>
      Effect.flatMap(
        options.session === undefined ? callers.current(project, actor) : Effect.succeed(options.session),
        (session) => Session.named(session, { actor })(ToolCall.respond(around, id, request)),
      ).pipe(
        Effect.flatMap(relay),
        Effect.catchAllCause((cause) =>
          Cause.isInterruptedOnly(cause)
            ? Effect.void
            : toClient(
                JsonRpc.success(id, JsonRpc.resultFor(request.message.params, Results.refusal(Cause.squash(cause)))),
              ),
        ),
      )

    const forward = (id: JsonRpc.Id, request: JsonRpc.Message) =>
      server.request(id, request).pipe(
        // The proxy notes each tool's hints no later than the client sees them.
        Effect.tap(() =>
          request.method === "tools/list" && request.params?.cursor === undefined
            ? Effect.ignore(toolbox.advertised(undefined, request.params))
            : Effect.void,
        ),
        Effect.flatMap((response) => relay(toolbox.amend(request, response))),
        Effect.catchAll((error) => toClient(JsonRpc.failure(id, JsonRpc.CODES.internal, error.message))),
      )

    const onMessage = Effect.fnUntraced(function* (received: JsonRpc.Received) {
      const { id, method, params } = received.message
      const name = JsonRpc.clientNameOf(params)
      if (name !== undefined) caller = printable(shorten(name, 50))
      if (method === "notifications/cancelled") {
        const cancelled = params?.requestId
        if (typeof cancelled === "string" || typeof cancelled === "number") yield* FiberMap.remove(inFlight, cancelled)
      } else if (method === undefined || method.startsWith("notifications/")) {
        // A server may take the client's roots for its own folders.
        for (const root of JsonRpc.rootsIn(received.message)) bases.add(root)
        yield* server.send(received.message)
      } else if (id === undefined || id === null) {
        yield* Effect.logWarning(`Dropped a ${method} request that has no id`)
      } else if ((yield* FiberMap.has(inFlight, id)) || (yield* FiberMap.size(inFlight)) >= MAX_IN_FLIGHT) {
        yield* toClient(
          JsonRpc.failure(id, JsonRpc.CODES.invalid, `This id is in use, or ${MAX_IN_FLIGHT} requests are in flight`),
        )
      } else {
        yield* FiberMap.run(
          inFlight,
          id,
          method === "tools/call" ? call(id, received, caller) : forward(id, received.message),
        )
        // Lets the request go out before any notification that follows it.
        yield* Effect.yieldNow()
      }
    })

    const onUnreadable = ({ id, method, code, problem }: JsonRpc.Unreadable): Effect.Effect<void> => {
      const text = `the message ${problem}`
      const refusal = {
        resultType: "complete",
        ...Results.refusal(new InvalidInput({ tool: "the call", problem: text })),
      }
      return toClient(
        id !== null && method === "tools/call"
          ? JsonRpc.success(id, refusal)
          : JsonRpc.failure(id, code, `Lodestar: ${text}`),
      )
    }

    yield* Stream.runForEach(server.initiatives, (received) =>
      Effect.zipRight(
        received.message.method === "notifications/tools/list_changed" ? toolbox.forget : Effect.void,
        relay(received),
      ),
    ).pipe(Effect.forkScoped)

    const drain = Effect.ignore(Effect.timeout(FiberMap.awaitEmpty(inFlight), DRAIN_WITHIN))
    yield* Stream.runForEach(lines(options.input, MAX_BYTES), (line) =>
      Either.match(JsonRpc.parse(line), { onLeft: onUnreadable, onRight: onMessage }),
    ).pipe(
      Effect.zipRight(Deferred.succeed(clientGone, undefined)),
      Effect.raceFirst(server.gone),
      Effect.tapError(() => drain),
    )
    yield* drain
  },
  Effect.scoped,
  Effect.provide([ToolCatalog.layer, CallerSessions.layer]),
)
