/**
 * The proxy stands between an MCP client and its servers. It puts each tool call, resource read and prompt through the
 * kernel, and relays every other message unchanged.
 */

import * as Arr from "effect/Array"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as Stream from "effect/Stream"
import { MAX_BYTES } from "../../../domain/shared/Json.ts"
import * as CallerSessions from "../../../services/mcp/CallerSessions.ts"
import * as ToolCatalog from "../../../services/mcp/ToolCatalog.ts"
import * as ToolPins from "../../../services/mcp/ToolPins.ts"
import { LAST_CHUNK, splitter } from "../Lines.ts"
import * as Conversation from "./Conversation.ts"
import * as JsonRpc from "./JsonRpc.ts"
import * as Results from "./Results.ts"
import type { Upstream } from "./Upstream.ts"

export interface Options<E> extends Conversation.Settings, Pick<Conversation.Ends, "agent"> {
  readonly server: Upstream | ReadonlyArray<Upstream>
  readonly input: Stream.Stream<Uint8Array, E>
  readonly output: (line: string) => Effect.Effect<void>
}

/** Just under the 60 seconds after which MCP clients give up on a call. */
export const DEFAULT_WAIT: Duration.DurationInput = "55 seconds"

/** What a conversation needs besides Lodestar's usual services. */
export const layer = Layer.mergeAll(ToolCatalog.layer, ToolPins.layer, CallerSessions.layer)

/** Serves one client on stdio, until its input ends. */
export const serve = Effect.fnUntraced(
  function* <E>(options: Options<E>) {
    const toClient = ({ text }: JsonRpc.Received): Effect.Effect<void> => options.output(`${text}\n`)
    const conversation = yield* Conversation.make(options, {
      servers: Arr.ensure(options.server),
      toClient,
      agent: options.agent,
    })
    const split = splitter(MAX_BYTES)
    const onLine = Either.match({
      onLeft: (problem: JsonRpc.Unreadable) => toClient(Results.unreadable(problem)),
      onRight: (received: JsonRpc.Received) => Effect.asVoid(conversation.receive(received)),
    })
    const onChunk = (chunk: Uint8Array): Effect.Effect<void> =>
      Effect.forEach(split(chunk), (line) => onLine(JsonRpc.parse(line)), { discard: true })
    yield* Stream.runForEach(options.input, onChunk)
    yield* onChunk(LAST_CHUNK)
    yield* conversation.finish
  },
  Effect.scoped,
  Effect.provide(layer),
)
