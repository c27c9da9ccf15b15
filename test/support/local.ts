import { it } from "@effect/vitest"
import { Effect, Layer, Schedule } from "effect"
import { Precondition } from "effect-lodestar"
import { world } from "./world.ts"

/** A test in a scratch world, whose policy runs whatever is below L4 unless it has other `rules`. */
export const scenario = (name, body, rules = []) =>
  it.scopedLive(name, () =>
    Effect.provide(Effect.scoped(Effect.gen(body)), world({ policy: { extends: "default", rules } })),
  )

/** An adapter's service, which lasts as long as the test. */
export const build = (tag, layer) => Effect.flatMap(Layer.build(layer), (context) => Effect.provide(tag, context))

/** The error, as its tag and its message. */
export const problem = (effect) => Effect.map(Effect.flip(effect), (error) => `${error._tag}: ${error.message}`)

export const until = (check) =>
  Effect.retry(
    Effect.filterOrFail(Effect.sync(check), Boolean),
    Schedule.spaced("20 millis").pipe(Schedule.upTo("20 seconds")),
  )

/** Lets a test act after the kernel's last check of the preconditions, just before the tool runs. */
export const justBeforeRun = (act) => ({
  preconditions: [Precondition.holds("interference", () => Effect.as(Effect.sync(act), true))],
})
