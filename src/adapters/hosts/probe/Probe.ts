import type * as Arr from "effect/Array"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import type * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import type { Scope } from "effect/Scope"
import type * as Lodestar from "../../../layers/Lodestar.ts"
import * as Override from "../../../layers/Override.ts"
import * as Rig from "./Rig.ts"
import { Skipped } from "./Skipped.ts"

/** A broken implementation of one service, under which a probe must fail. */
export interface Saboteur extends Override.Override {
  readonly name: string
}

/** One invariant, as plain data. A probe file default-exports it. */
export interface Probe {
  readonly name: string
  /** How to build the Lodestar that `run` gets. State is always scratch. */
  readonly options?: Lodestar.Options
  /** Environment variables without which the probe is skipped. */
  readonly requires?: ReadonlyArray<string>
  /** Passes by succeeding. Under a saboteur it must end in an `AssertionError`: any other failure is no proof. */
  readonly run: Effect.Effect<unknown, unknown, Lodestar.Services | Rig.Rig | Scope>
  readonly saboteurs: Arr.NonEmptyReadonlyArray<Saboteur>
}

export const make = (probe: Probe): Probe => probe

export const saboteur = <Id, Service>(
  name: string,
  ...override: Parameters<typeof Override.make<Id, Service>>
): Saboteur => ({ name, ...Override.make(...override) })

/** Ends a probe that cannot run here, for a reason that `requires` cannot state. It is reported, and proves nothing. */
export const skip = (reason: string): Effect.Effect<never> => Effect.die(new Skipped({ message: reason }))

/** The variables that the probe requires and that are not set. */
export const missing = (probe: Probe): Effect.Effect<ReadonlyArray<string>> =>
  Effect.filter(probe.requires ?? [], (name) => Effect.isFailure(Config.nonEmptyString(name)))

/** Gives how `run` ended. A stack that cannot be built is a defect instead, so it never passes for proof. */
export const attempt = (probe: Probe, sabotage?: Saboteur): Effect.Effect<Exit.Exit<unknown, unknown>> =>
  Effect.scoped(probe.run).pipe(
    Effect.timeout("100 seconds"),
    Effect.exit,
    Logger.withMinimumLogLevel(LogLevel.Error),
    Effect.provide(
      Layer.unwrapEffect(Effect.map(Rig.Rig, (rig) => Layer.orDie(rig.layer(probe.options)))).pipe(
        Layer.provideMerge(Rig.layer(sabotage === undefined ? [] : [sabotage])),
      ),
    ),
  )
