// One of several processes on one store: makes many calls at once, then tries to spend the session's one grant.
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Kernel, Lodestar, Tool } from "effect-lodestar"

const [id, calls] = process.argv.slice(2)
const tool = (name, level) =>
  Tool.make({ name, level, input: Schema.Unknown, output: Schema.String, run: () => Effect.succeed("sent") })

const result = await Effect.replicateEffect(Kernel.call(tool("read", "L0"), {}), Number(calls), {
  concurrency: 5,
}).pipe(
  Effect.zipRight(Kernel.call(tool("send", "L4"), {})),
  Effect.catchTag("ApprovalRequired", (error) => Effect.succeed(error._tag)),
  Effect.provide(Lodestar.layer({ session: { id } })),
  Effect.runPromise,
)
process.stdout.write(result)
