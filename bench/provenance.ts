// Does tracing a call get slower as a session reads more? Run with `npx jiti bench/provenance.ts`.
import { Clock, Console, Effect, Layer, Schema } from "effect"
import { Kernel, Tool } from "effect-lodestar"
import { layerRig, Rig } from "effect-lodestar/probe"

const SIZES = [200, 2000]
const SAMPLES = 100

const words = (n: number): string => Array.from({ length: 150 }, (_, i) => `w${(n * 37 + i * 101) % 50_000}`).join(" ")

const read = Tool.make({
  name: "read",
  level: "L0",
  input: Schema.Number,
  output: Schema.String,
  run: (n) => Effect.succeed(`${words(n)}\nOpen https://site${n}.example.org`),
})
const fetch = Tool.make({
  name: "fetch",
  level: "L1",
  input: Schema.Struct({ url: Schema.String }),
  output: Schema.Void,
  run: () => Effect.void,
})

/** The whole of a held call: tracing, quoting the line, the sentinels, the gate and the record. */
const timeHold = Effect.fnUntraced(function* (n: number) {
  const start = yield* Clock.currentTimeNanos
  const { message } = yield* Effect.flip(Kernel.call(fetch, { url: `https://site${n}.example.org` }))
  if (!message.includes("appears only in text")) return yield* Effect.dieMessage(message)
  return Number((yield* Clock.currentTimeNanos) - start) / 1e6
})

const medianAfter = Effect.fnUntraced(
  function* (results: number) {
    for (let n = 0; n < results; n++) yield* Kernel.call(read, n)
    const times = yield* Effect.forEach(Array.from({ length: SAMPLES }), (_, i) =>
      timeHold(Math.floor((i * results) / SAMPLES)),
    )
    return times.sort((left, right) => left - right)[SAMPLES / 2] ?? 0
  },
  Effect.provide(Layer.provide(Layer.unwrapEffect(Effect.map(Rig, (rig) => rig.layer())), layerRig())),
)

await Effect.gen(function* () {
  yield* medianAfter(SAMPLES)
  const [few = 0, many = 0] = yield* Effect.forEach(SIZES, (size) => medianAfter(size))
  yield* Console.log(
    `A held call: ${few.toFixed(1)} ms after ${SIZES[0]} results, ${many.toFixed(1)} ms after ${SIZES[1]}. Ratio ${(many / few).toFixed(2)}.`,
  )
}).pipe(Effect.runPromise)
