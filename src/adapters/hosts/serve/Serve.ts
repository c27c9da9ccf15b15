/** Serves the kernel over JSON-RPC, one message on each line, to an agent that runs its own tools. */

import * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberSet from "effect/FiberSet"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { messageOf } from "../../../domain/shared/Errors.ts"
import * as Json from "../../../domain/shared/Json.ts"
import { describe } from "../../../domain/shared/Schemas.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import * as Kernel from "../../../services/kernel/Kernel.ts"
import * as Session from "../../../services/kernel/Session.ts"
import { type Line, lines } from "../Lines.ts"
import * as JsonRpc from "../mcp/JsonRpc.ts"
import * as PlainTool from "../PlainTool.ts"
import * as OpenCalls from "./OpenCalls.ts"
import { Admit, Conclude, ERRORS, Prompt, RpcError } from "./Protocol.ts"

export interface Options<E> {
  readonly input: Stream.Stream<Uint8Array, E>
  readonly output: (line: string) => Effect.Effect<void>
}

interface Incoming {
  readonly request: JsonRpc.Request
  readonly text: string
  /** Lets later requests go ahead of this one. */
  readonly stepAside: Effect.Effect<void>
}

const badParams = (problem: string): RpcError => new RpcError({ code: ERRORS.badParams, problem })

/** An unknown key is an error, as a misspelt one would silently weaken the gate. */
const paramsOf = <A, I>(schema: Schema.Schema<A, I>, { params = {} }: JsonRpc.Request): Effect.Effect<A, RpcError> =>
  Effect.mapError(Schema.decodeUnknown(schema, { onExcessProperty: "error" })(params), (error) =>
    badParams(describe(error)),
  )

const admit = Effect.fnUntraced(function* (calls: OpenCalls.OpenCalls, { request, text, stepAside }: Incoming) {
  const params = yield* paramsOf(Admit, request)
  const { input_schema, ...declaration } = params.tool
  const input = input_schema === undefined ? PlainTool.UNCHECKED : PlainTool.fromJsonSchema(input_schema)
  const rounded = JsonRpc.roundingProblem(params.arguments, text)
  const decode = rounded === undefined ? input.decode : () => Effect.fail(rounded)
  const definition = yield* Either.mapLeft(PlainTool.define(declaration, { ...input, decode }), badParams)
  const options = {
    call: params.call,
    wait: params.wait_ms,
    onHold: params.wait_ms ? () => stepAside : undefined,
    // A client could show its model a result and never conclude the call.
    readsText: true,
  }
  return yield* calls.admit(definition, params.arguments, options).pipe(
    Effect.updateService(Session.Session, (session) => ({
      ...session,
      id: params.session,
      assumeUntrusted: params.assume_untrusted ?? false,
    })),
  )
})

const resultOf = Effect.fnUntraced(function* (calls: OpenCalls.OpenCalls, incoming: Incoming) {
  const { request } = incoming
  switch (request.method) {
    case "prompt": {
      const { session, text } = yield* paramsOf(Prompt, request)
      yield* Session.named(session)(Kernel.hear(text))
      return {}
    }
    case "admit":
      return yield* admit(calls, incoming)
    case "conclude":
      yield* calls.conclude(yield* paramsOf(Conclude, request))
      return {}
    default: {
      const problem = `There is no method "${shorten(request.method, 100)}"; use prompt, admit or conclude`
      return yield* new RpcError({ code: ERRORS.noMethod, problem })
    }
  }
})

const responseTo = (calls: OpenCalls.OpenCalls, incoming: Incoming) =>
  Effect.matchCause(resultOf(calls, incoming), {
    onSuccess: (result) => JsonRpc.received(JsonRpc.success(incoming.request.id, result)),
    onFailure: (cause) => {
      const error = Cause.squash(cause)
      return JsonRpc.failure(
        incoming.request.id,
        error instanceof RpcError ? error.code : ERRORS.internal,
        messageOf(error),
      )
    },
  })

/** Serves one client until its input ends. Requests are handled in order, except that one may wait for a person. */
export const serve = Effect.fnUntraced(function* <E>({ input, output }: Options<E>) {
  const calls = yield* OpenCalls.make
  const requests = yield* FiberSet.make()
  const send = ({ text }: JsonRpc.Received): Effect.Effect<void> => output(`${text}\n`)

  const onLine = Effect.fnUntraced(function* (line: Line) {
    const parsed = JsonRpc.parse(line)
    if (Either.isLeft(parsed)) {
      const { id, code, problem } = parsed.left
      return yield* send(JsonRpc.failure(id, code, `The message ${problem}`))
    }
    const { message: request, text } = parsed.right
    if (!JsonRpc.isRequest(request)) {
      // JSON-RPC forbids an answer to a notification.
      return yield* request.method !== undefined && request.id === undefined
        ? Effect.logWarning("A message without an id was ignored.")
        : send(JsonRpc.failure(request.id ?? null, ERRORS.invalid, "The message needs a method and an id"))
    }
    const turn = yield* Deferred.make<void>()
    const stepAside = Effect.asVoid(Deferred.succeed(turn, undefined))
    const respond = Effect.flatMap(responseTo(calls, { request, text, stepAside }), send)
    yield* FiberSet.run(requests, Effect.ensuring(respond, stepAside))
    yield* Deferred.await(turn)
  })

  yield* Stream.runForEach(lines(input, Json.MAX_BYTES), onLine)
}, Effect.scoped)
