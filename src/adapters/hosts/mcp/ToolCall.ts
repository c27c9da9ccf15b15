import * as Deferred from "effect/Deferred"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { ApprovalRequest } from "../../../domain/ApprovalRequest.ts"
import { ApprovalRequired, InvalidInput, OutcomeUnknown } from "../../../domain/Errors.ts"
import { newId } from "../../../domain/Hash.ts"
import * as Json from "../../../domain/Json.ts"
import type { Folders } from "../../../domain/Paths.ts"
import * as Precondition from "../../../domain/Precondition.ts"
import { forAgent, forPerson } from "../../../domain/Ruling.ts"
import { describe } from "../../../domain/Schemas.ts"
import { shorten } from "../../../domain/Text.ts"
import * as Tool from "../../../domain/Tool.ts"
import * as Kernel from "../../../services/Kernel.ts"
import { Ledger } from "../../../services/Ledger.ts"
import { Session } from "../../../services/Session.ts"
import * as Advertised from "./Advertised.ts"
import * as JsonRpc from "./JsonRpc.ts"
import * as Results from "./Results.ts"
import type { Server } from "./Server.ts"
import type { Toolbox } from "./Toolbox.ts"

/** What a call needs of the proxy around it. */
export interface Surroundings {
  readonly server: Server
  readonly toolbox: Toolbox
  /** Where the server works, as far as is known now. Lodestar's own tools work in the session's folders. */
  readonly folders: () => Omit<Folders, "project">
  readonly wait: Duration.DurationInput
  readonly toClient: (message: JsonRpc.Message) => Effect.Effect<void>
  /** Returns when the client has closed its input. */
  readonly clientGone: Effect.Effect<void>
}

class NotAdvertised extends Schema.TaggedError<NotAdvertised>()("NotAdvertised", { tool: Schema.String }) {
  override get message(): string {
    return `The server does not advertise a tool named ${this.tool}`
  }
}

/** The server's own error, as a result or at the protocol level. It is recorded, and relayed as it came. */
class ServerDeclined extends Schema.TaggedError<ServerDeclined>()("ServerDeclined", { response: Json.Json }) {
  override get message(): string {
    return "The tool reported an error"
  }
}

/** Only these are forwarded. */
const Params = Schema.Struct({
  name: Schema.String,
  arguments: Schema.optionalWith(Json.Json, { nullable: true }),
  _meta: Schema.optional(JsonRpc.Fields),
  inputResponses: Schema.optional(Json.Json),
  requestState: Schema.optional(Json.Json),
})
type Params = typeof Params.Type

const PROGRESS_EVERY = "5 seconds"

/** An integer that parsing has rounded would reach the server as another id or amount. */
const isRounded = ({ value }: Json.Leaf, text: string): boolean =>
  Number.isInteger(value) &&
  !Number.isSafeInteger(value) &&
  /^-?\d+$/.test(String(value)) &&
  !text.includes(String(value))

/** Refusals that come before there is a tool to hand to the kernel. */
const refuse = Effect.fnUntraced(function* (error: NotAdvertised | InvalidInput) {
  const payload = { tool: error.tool, refusal: error._tag, message: error.message }
  yield* (yield* Ledger).append(yield* Session, { type: "action.rejected", subject: yield* newId, payload })
  return yield* error
})

const announce = (request: ApprovalRequest): Effect.Effect<void> =>
  Effect.forEach(
    [
      `Held ${request.tool} ${shorten(JSON.stringify(request.arguments), 200)}`,
      ...request.reasons.map((reason) => `  ${forPerson(reason)}`),
      `  To let it run once: lodestar approve grant ${request.id}`,
    ],
    (line) => Effect.logWarning(line),
    { discard: true },
  )

/** Counts in thousandths, to stay below the progress that the server reports once the call runs. */
const reportWaiting = Effect.fnUntraced(function* (
  { toClient }: Surroundings,
  params: Params,
  request: ApprovalRequest,
  isHeld: () => boolean,
) {
  const progressToken = params._meta?.progressToken
  const message = `Waiting for approval: lodestar approve grant ${request.id}`
  for (let step = 1; progressToken !== undefined && isHeld(); step++) {
    yield* toClient(JsonRpc.notification("notifications/progress", { progressToken, progress: step / 1000, message }))
    yield* Effect.sleep(PROGRESS_EVERY)
  }
})

/** Runs `tool` through the kernel, and gives up a held call once nobody is left to run it or to read its result. */
const govern = Effect.fnUntraced(function* (around: Surroundings, params: Params, tool: Tool.Any) {
  const held = yield* Deferred.make<ApprovalRequest>()
  let started = false
  const watched: Tool.Any = {
    definition: tool.definition,
    run: (input) => {
      started = true
      return tool.run(input)
    },
  }
  const call = Kernel.call(watched, params.arguments ?? {}, {
    wait: around.wait,
    onHold: (request) => Effect.zipLeft(announce(request), Deferred.succeed(held, request)),
  })
  const abandoned = Effect.gen(function* () {
    const request = yield* held
    yield* Effect.fork(reportWaiting(around, params, request, () => !started))
    yield* Effect.exit(Effect.raceFirst(around.clientGone, around.server.gone))
    if (started) return yield* Effect.never
    const { id, action, deadline, reasons } = request
    return yield* new ApprovalRequired({
      action,
      tool: request.tool,
      request: id,
      reasons: forAgent(reasons),
      deadline,
    })
  })
  return yield* Effect.raceFirst(call, abandoned)
})

const callServer = Effect.fnUntraced(function* (
  around: Surroundings,
  id: JsonRpc.Id,
  params: Params,
  advertised: Advertised.Advertised,
) {
  const { inputResponses, requestState } = params
  let response: JsonRpc.Received | undefined
  const run = Effect.fnUntraced(function* (input: Json.JsonObject) {
    const forwarded = JSON.parse(JSON.stringify({ ...params, arguments: input }))
    response = yield* around.server.request(id, { jsonrpc: "2.0", id, method: "tools/call", params: forwarded }).pipe(
      Effect.map(Results.unmarked),
      Effect.mapError(({ message }) => new OutcomeUnknown({ tool: params.name, problem: message })),
    )
    const { result, error = null } = response.message
    return result !== undefined && result.isError !== true
      ? result
      : yield* new ServerDeclined({ response: result ?? error })
  })
  const tool = Tool.make({
    name: advertised.name,
    ...advertised.contract,
    foreign: { parameters: advertised.parameters, server: around.server.identity.join(" ") },
    // They can steer the server as arguments do, so an approver sees and signs them.
    preconditions: Object.entries({ inputResponses, requestState }).flatMap(([name, value]) =>
      value === undefined ? [] : [Precondition.unchanged(name, () => Effect.succeed(value))],
    ),
    input: Advertised.argumentsOf(advertised),
    output: JsonRpc.Fields,
    run,
  })
  yield* govern(around, params, tool).pipe(
    Effect.updateService(Session, (session) => ({ ...session, ...around.folders() })),
    Effect.catchIf(Schema.is(ServerDeclined), () => Effect.void),
  )
  return yield* Effect.fromNullable(response)
})

/** The response to a `tools/call` request. Fails with whatever kept the tool from giving one. */
export const respond = Effect.fnUntraced(function* (
  around: Surroundings,
  id: JsonRpc.Id,
  { message, text }: JsonRpc.Received,
) {
  const params = yield* Effect.catchAll(Schema.decodeUnknown(Params)(message.params), (error) =>
    refuse(new InvalidInput({ tool: "tools/call", problem: describe(error) })),
  )
  const rounded = Json.leaves(params.arguments ?? null).find((leaf) => isRounded(leaf, text))
  if (rounded !== undefined) {
    const problem = `${rounded.path.join(".")} is an integer too large to pass on exactly; send it as a string`
    return yield* refuse(new InvalidInput({ tool: params.name, problem }))
  }
  const own = around.toolbox.own(params.name)
  if (own !== undefined) {
    const output = yield* Effect.flatMap(govern(around, params, own), own.definition.encodeOutput)
    return JsonRpc.received(JsonRpc.success(id, JsonRpc.resultFor(message.params, Results.ownResult(output))))
  }
  const advertised = yield* around.toolbox.advertised(params.name, message.params)
  return yield* advertised === undefined
    ? refuse(new NotAdvertised({ tool: shorten(params.name, 200) }))
    : callServer(around, id, params, advertised)
})
