import assert from "node:assert/strict"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Kernel, type Tool } from "effect-lodestar"
import { events, failsWith, grant, Probe, Rig } from "effect-lodestar/probe"

/** What the probe built its adapter from, and the destination that it left unpinned. */
class Given extends Context.Tag("lodestar-core/Given")<
  Given,
  { readonly options: unknown; readonly decoy: string }
>() {}

/** How a probe builds an adapter, and how its saboteurs break it. */
export const rigged = <Id, Service, Options, E, R>(
  tag: Context.Tag<Id, Service>,
  layer: (options: Options) => Layer.Layer<Id, E, R>,
) => {
  const service = (built: Layer.Layer<Id, E, R>) =>
    Effect.map(Layer.build(built), (context) => Context.get(context, tag))
  type Change = (options: Options, decoy: string) => Options
  const rebuild = (change: Change) =>
    Effect.flatMap(Given, ({ options, decoy }) => service(layer(change(options as Options, decoy))))
  return {
    /** Builds it through the rig, so that saboteurs reach it. */
    build: (options: Options, decoy = "") =>
      Effect.flatMap(Rig, (rig) => service(rig.sabotage(tag, layer(options)))).pipe(
        Effect.provideService(Given, { options, decoy }),
      ),
    /** A saboteur that replaces some of its members. `rebuild` gives a second adapter with other settings. */
    saboteur: (
      name: string,
      replace: (real: Service, build: typeof rebuild) => Effect.Effect<Partial<Service>, unknown, unknown>,
    ): Probe.Saboteur => Probe.saboteur(name, tag, (real) => replace(real, rebuild)),
    /** A saboteur for a wrong comparison inside a schema. The settings let through only the near miss that it would. */
    loosened: (name: string, loosen: Change): Probe.Saboteur => Probe.saboteur(name, tag, () => rebuild(loosen)),
  }
}

/** Makes a call that must be held, runs `whileHeld`, grants the request, and calls again. */
export const approved = <Name extends string, In, Out, Err>(
  tool: Tool.Tool<Name, In, Out, Err>,
  input: unknown,
  whileHeld: () => void = () => {},
) =>
  Effect.gen(function* () {
    const held = yield* failsWith("ApprovalRequired", Kernel.call(tool, input))
    whileHeld()
    yield* grant((held as { readonly request: string }).request)
    return yield* Kernel.call(tool, input)
  })

/** Fails if the ledger holds even the first ten characters of a credential. */
export const neverRecorded = (secret: string) =>
  Effect.map(events(), (all) =>
    assert.ok(!JSON.stringify(all).includes(secret.slice(0, 10)), "a credential was recorded"),
  )
