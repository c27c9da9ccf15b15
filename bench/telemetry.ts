// What does telemetry add to a call? Run with `npx jiti bench/telemetry.ts [ROUNDS]`.
import { ConfigProvider, Console, Effect, Layer, Logger, LogLevel, ManagedRuntime, Schema } from "effect"
import { Kernel, Override, Sqlite, Tool } from "effect-lodestar"
import * as Otel from "effect-lodestar/otel"
import { layerRig, Rig } from "effect-lodestar/probe"
import { Telemetry } from "#internal/services/telemetry/Telemetry"
import { webServer } from "../packs/support/remote/servers.ts"

const ROUNDS = Number(process.argv[2] ?? 60)
const CALLS_IN_A_ROUND = 50

const lookup = Tool.make({
  name: "lookup",
  level: "L0",
  input: Schema.Struct({ query: Schema.String }),
  output: Schema.String,
  run: () => Effect.succeed("Nothing was found."),
})

const removed = Override.make(Telemetry, () => ({
  around: () => (effect) => effect,
  ruled: () => Effect.void,
  ended: () => Effect.void,
}))

const exporting = (answer: Parameters<typeof webServer>[0]): Layer.Layer<never> =>
  Layer.unwrapScoped(
    Effect.map(webServer(answer), ({ url }) => {
      const variables = ConfigProvider.fromMap(new Map([["OTEL_EXPORTER_OTLP_ENDPOINT", url]]))
      return Layer.provide(Otel.layer, Layer.setConfigProvider(variables))
    }),
  )

const arm = (name: string, tracing: Layer.Layer<never>, overrides: ReadonlyArray<Override.Override> = []) => {
  const lodestar = Layer.unwrapEffect(Effect.map(Rig, (rig) => rig.layer({ store: Sqlite.layerMemory, overrides })))
  const layer = Layer.merge(Layer.provide(lodestar, layerRig()), tracing)
  return { name, runtime: ManagedRuntime.make(Layer.provide(layer, Logger.minimumLogLevel(LogLevel.Error))), millis: 0 }
}

const arms = [
  arm("telemetry taken out", Layer.empty, [removed]),
  arm("nothing listens", Layer.empty),
  arm(
    "a collector in this process",
    exporting((_, response) => response.end()),
  ),
  arm(
    "a collector that hangs",
    exporting(() => {}),
  ),
]

const round = Effect.replicateEffect(Kernel.call(lookup, { query: "the weather in Oslo" }), CALLS_IN_A_ROUND)

// The first rounds warm up.
for (let n = -5; n < ROUNDS; n++) {
  for (const it of n % 2 === 0 ? arms : arms.toReversed()) {
    const start = performance.now()
    await it.runtime.runPromise(Effect.zipRight(round, Effect.sleep(1)))
    if (n >= 0) it.millis += performance.now() - start
  }
}

for (const { name, millis, runtime } of arms) {
  const ratio = millis / (arms[0]?.millis ?? millis)
  const each = (1000 * millis) / (ROUNDS * CALLS_IN_A_ROUND)
  await runtime.runPromise(Console.log(`${name}: ${each.toFixed(0)} µs a call, ratio ${ratio.toFixed(2)}`))
  await runtime.dispose()
}
