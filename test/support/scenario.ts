import { it } from "@effect/vitest"
import { Effect, Logger, LogLevel } from "effect"
import { world } from "./world.ts"

const inWorld = (body, options) =>
  Effect.gen(body).pipe(Effect.scoped, Effect.provide(world(options)), Logger.withMinimumLogLevel(LogLevel.Error))

/** A test in a scratch world of its own. */
export const scenario = (name, body, options = {}) => it.live(name, () => inWorld(body, options))

/** The same, on a clock that moves only when the test moves it. */
export const timedScenario = (name, body, options = {}) => it.effect(name, () => inWorld(body, options))
