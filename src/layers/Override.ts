import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Scope } from "effect/Scope"

/** A Layer to use in place of one service. It is built on the real one, and sees every service below that. */
export interface Override {
  readonly service: string
  readonly layer: Layer.Layer<never, unknown, unknown>
}

/** Replaces some of a service's members. */
export const make = <Id, Service>(
  tag: Context.Tag<Id, Service>,
  replace: (real: Service) => Partial<Service> | Effect.Effect<Partial<Service>, unknown, unknown>,
): Override => ({
  service: tag.key,
  layer: Layer.scoped(
    tag,
    Effect.flatMap(tag, (real) => {
      const members = replace(real)
      return Effect.map(Effect.isEffect(members) ? members : Effect.succeed(members), (it) => ({ ...real, ...it }))
    }),
  ),
})

/** `real`, with the overrides of this service laid over it. */
export const apply = <Id, Service, Out, E, R>(
  overrides: ReadonlyArray<Override>,
  tag: Context.Tag<Id, Service>,
  real: Layer.Layer<Out, E, R>,
): Layer.Layer<Out, E, R> =>
  overrides
    .filter(({ service }) => service === tag.key)
    // What an override needs is known only to its author. If that is missing, the Layer dies as it is built.
    .reduce((below, { layer }) => Layer.provideMerge(Layer.orDie(layer) as Layer.Layer<never>, below), real)

type Build<Out, E, R> = Effect.Effect<Context.Context<Out>, E, R | Scope>

/** How each stack is built, so that the next one up can skip the scope and the memo table that a Layer costs. */
const builds = new WeakMap<object, Build<never, unknown, unknown>>()

const build = <Out, E, R>(layer: Layer.Layer<Out, E, R>): Build<Out, E, R> =>
  (builds.get(layer) as Build<Out, E, R> | undefined) ?? Layer.build(layer)

/** `Layer.provideMerge` in a fraction of the steps, as it shares nothing. A hook stacks some forty for each call. */
const stacked = <Above, E, R, Below, E2, R2>(
  above: Layer.Layer<Above, E, R>,
  below: Layer.Layer<Below, E2, R2>,
): Layer.Layer<Above | Below, E | E2, R2 | Exclude<R, Below>> => {
  const both = Effect.flatMap(build(below), (base) =>
    Effect.map(Effect.provide(build(above), base), (own) => Context.merge(base, own)),
  )
  const layer = Layer.scopedContext(both)
  builds.set(layer, both)
  return layer
}

/** Adds one service, with its overrides, on top of those built so far. */
export const adding =
  (overrides: ReadonlyArray<Override> = []) =>
  <Id, Service, E, R>(tag: Context.Tag<Id, Service>, real: Layer.Layer<Id, E, R>) =>
  <Below, E2, R2>(below: Layer.Layer<Below, E2, R2>): Layer.Layer<Id | Below, E | E2, R2 | Exclude<R, Below>> =>
    stacked(apply(overrides, tag, real), below)

export type Add = ReturnType<typeof adding>
