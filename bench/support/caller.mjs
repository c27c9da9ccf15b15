// Makes small calls in a session of its own for as many milliseconds as each message asks, and answers with the count.
import { Effect, ManagedRuntime, Schema } from "effect"
import { Kernel, Lodestar, Tool } from "effect-lodestar"

const runtime = ManagedRuntime.make(Lodestar.layer({ policy: { extends: "default" } }))
const read = Tool.make({
  name: "read",
  level: "L0",
  input: Schema.Number,
  output: Schema.String,
  run: (n) => Effect.succeed(`Build ${process.pid}-${n} passed`),
})

let total = 0
process.on("disconnect", () => runtime.dispose())
process.on("message", async (millis) => {
  const [before, end] = [total, performance.now() + millis]
  while (performance.now() < end) await runtime.runPromise(Kernel.call(read, total++))
  process.send(total - before)
})
