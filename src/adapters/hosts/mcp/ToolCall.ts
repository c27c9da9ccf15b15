import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { isStateless } from "../../../domain/mcp/Revisions.ts"
import { InvalidInput, PreconditionFailed } from "../../../domain/shared/Errors.ts"
import { describe } from "../../../domain/shared/Schemas.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import { Session } from "../../../services/kernel/Session.ts"
import { govern, type ProxyContext, refuse, relay } from "./Govern.ts"
import * as JsonRpc from "./JsonRpc.ts"
import type { ResourceRouting } from "./ResourceRouting.ts"
import * as Results from "./Results.ts"
import type { Tasks } from "./Tasks.ts"
import type { Found, ToolRouting } from "./ToolRouting.ts"
import { ServerError } from "./Upstream.ts"

class NotAdvertised extends Schema.TaggedError<NotAdvertised>()("NotAdvertised", { tool: Schema.String }) {
  override get message(): string {
    return `The server does not advertise a tool named ${this.tool}`
  }
}

class Withheld extends Schema.TaggedError<Withheld>()("Withheld", { tool: Schema.String }) {
  override get message(): string {
    return (
      `${this.tool} is withheld, because its server has changed its definition. ` +
      "Ask the user to review the change with `lodestar tools`."
    )
  }
}

const decodeParams = Schema.decodeUnknownEither(
  Schema.Struct({
    name: Schema.String,
    arguments: Schema.optional(Schema.NullOr(JsonRpc.Fields)),
    task: Schema.optional(JsonRpc.Fields),
  }),
)

export interface Means extends ProxyContext {
  readonly toolRouting: ToolRouting
  readonly resourceRouting: ResourceRouting
  readonly tasks: Tasks
}

/** Sends the call, unless the tool has become another while the call was held or the server was restarted. */
const send = (toolRouting: ToolRouting, calledAs: string, judged: Found, request: JsonRpc.Request) =>
  toolRouting.find(calledAs, request.params).pipe(
    Effect.catchTag("ServerError", ({ problem }) => new ServerError({ problem, unsent: true })),
    Effect.filterOrFail(
      (now) => now?.digest === judged.digest && now.server === judged.server,
      () =>
        new PreconditionFailed({
          tool: judged.name,
          precondition: "its definition",
          problem: "has changed since the call was proposed",
        }),
    ),
    Effect.flatMap(() => judged.server.request(request, { inputSchema: judged.inputSchema })),
    // Such as one that an HTTP server turned away because it had forgotten the session.
    Effect.retry({
      times: 1,
      while: (error) => error._tag === "ServerError" && error.unsent === true && judged.server.isGone(),
    }),
  )

/** The response to a `tools/call` request. Fails with whatever kept the tool from giving one. */
export const respond = Effect.fnUntraced(function* (means: Means, request: JsonRpc.Request, text: string) {
  const { toolRouting, resourceRouting, tasks } = means
  const decoded = decodeParams(request.params)
  if (Either.isLeft(decoded)) {
    return yield* refuse(new InvalidInput({ tool: "tools/call", problem: describe(decoded.left) }))
  }
  const { name, task } = decoded.right
  const input = decoded.right.arguments ?? {}
  const problem = JsonRpc.roundingProblem(input, text)
  if (problem !== undefined) return yield* refuse(new InvalidInput({ tool: name, problem }))
  const own = toolRouting.own(name)
  if (own !== undefined) {
    const output = yield* Effect.flatMap(govern(means, request, own, input), own.definition.encodeOutput)
    return JsonRpc.answer(request, Results.ownResult(output))
  }
  const found = yield* toolRouting.find(name, request.params)
  if (found === undefined) return yield* refuse(new NotAdvertised({ tool: shorten(name, 200) }))
  if (found.isWithheld) return yield* refuse(new Withheld({ tool: shorten(name, 200) }))

  const session = yield* Session
  const { server, tool } = found
  const params = { name: found.name, arguments: input }
  const deliver = (call: JsonRpc.Request) =>
    Effect.provideService(send(toolRouting, name, found, call), Session, session)
  if (task === undefined || isStateless(request.params)) {
    const response = yield* relay(means, request, { server, tool, input, params, deliver })
    resourceRouting.noteLinks(server, response.message.result)
    return response
  }
  return yield* tasks.run(server, (seeThrough) =>
    relay(means, request, {
      server,
      tool,
      input,
      params: { ...params, task },
      deliver: (call) => Effect.flatMap(deliver(call), seeThrough),
    }),
  )
})
