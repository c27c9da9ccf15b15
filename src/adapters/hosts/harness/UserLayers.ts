import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import type { Scope } from "effect/Scope"
import type { Override } from "../../../layers/Override.ts"
import { Rig } from "../probe/Rig.ts"

export const isOverride = (value: unknown): value is Override =>
  Predicate.isRecord(value) && Predicate.isString(value.service) && Layer.isLayer(value.layer)

/** A Layer does not say what it provides until it is built, so it is built once beforehand, on a plain Lodestar. */
const overridesIn = Effect.fnUntraced(function* (layer: Layer.Layer<never, unknown, unknown>) {
  const lodestar = yield* Layer.build((yield* Rig).layer({ policy: {} }))
  const provided = yield* Effect.provide(Layer.build(layer as Layer.Layer<never, unknown>), lodestar)
  const services = [...provided.unsafeMap.keys()].filter((key) => lodestar.unsafeMap.has(key))
  if (services.length === 0) return yield* Effect.dieMessage("a Layer of yours provides none of Lodestar's services")
  return services.map((service): Override => ({ service, layer }))
}, Effect.scoped)

/**
 * The overrides that a module's default export stands for: a Layer, an Override, a list of those, or an Effect that
 * gives one of them. The Effect is run for each attempt, and so can set up scratch state.
 */
export const overridesOf = Effect.fnUntraced(function* (
  exported: unknown,
): Effect.fn.Return<ReadonlyArray<Override>, unknown, Rig | Scope> {
  const given = Effect.isEffect(exported) ? yield* exported as Effect.Effect<unknown, unknown, Rig | Scope> : exported
  const found: Array<Override> = []
  for (const item of Arr.ensure(given)) {
    if (isOverride(item)) found.push(item)
    else if (Layer.isLayer(item)) found.push(...(yield* overridesIn(item as Layer.Layer<never, unknown, unknown>)))
    else return yield* Effect.dieMessage("its default export must be a Layer, an Override, or a list of them")
  }
  return found.length > 0 ? found : yield* Effect.dieMessage("its default export is an empty list")
})
