// Does tracing a target get slower as a session reads more? `npx jiti bench/origins.ts [MEGABYTES]`.
import assert from "node:assert/strict"
import { hash } from "node:crypto"
import { Effect, Layer, ManagedRuntime, Schema } from "effect"
import { Kernel, Tool } from "effect-lodestar"
import { layerRig, Rig } from "effect-lodestar/probe"
import { compare, inTurns, millis } from "./support/measure.ts"

const MEGABYTES = Number(process.argv[2] ?? 100)
const PAGES_PER_MEGABYTE = 20
const SAMPLES = 200

/** 50 KB of prose from a vocabulary of 4,096 words, with one address that no other page has. */
const page = (n: number): string => {
  const line = (at: number): string => hash("sha256", `${n} ${at}`).slice(0, 60).replace(/.../g, "w$& ")
  return [...Array.from({ length: 495 }, (_, at) => line(at)), `Open https://site${n}.example.org`].join("\n")
}

const read = Tool.make({
  name: "read",
  level: "L0",
  input: Schema.Number,
  output: Schema.String,
  run: (n) => Effect.succeed(page(n)),
})
const fetch = Tool.make({
  name: "fetch",
  level: "L1",
  input: Schema.Struct({ url: Schema.String }),
  output: Schema.Void,
  run: () => Effect.void,
})

const sessionThatRead = async (megabytes: number) => {
  const runtime = ManagedRuntime.make(
    Layer.provide(Layer.unwrapEffect(Effect.map(Rig, (rig) => rig.layer())), layerRig()),
  )
  const pages = megabytes * PAGES_PER_MEGABYTE
  const reading = await millis(async () => {
    for (let n = 0; n < pages; n++) await runtime.runPromise(Kernel.call(read, n))
  })
  console.log(`Read ${megabytes} MB at ${(reading / pages).toFixed(0)} ms for each result of 50 KB`)
  let sample = 0
  /** The whole of a held call: tracing, quoting the line, the sentinels, the gate and the record. */
  const hold = () =>
    millis(async () => {
      const url = `https://site${(sample++ * 7) % pages}.example.org`
      const { message } = await runtime.runPromise(Effect.flip(Kernel.call(fetch, { url })))
      assert.match(message, /appears only in text/)
    })
  return { hold, close: () => runtime.dispose() }
}

const [little, much] = [await sessionThatRead(1), await sessionThatRead(MEGABYTES)]
const [few = 0, many = 0] = await inTurns(SAMPLES, little.hold, much.hold)
compare(`A held call with ${MEGABYTES} MB read, against 1 MB`, many, few, "at most 2")
await Promise.all([little.close(), much.close()])
