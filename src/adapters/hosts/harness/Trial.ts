import * as Cause from "effect/Cause"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Logger from "effect/Logger"
import * as LogLevel from "effect/LogLevel"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import { messageOf } from "../../../domain/shared/Errors.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import * as Override from "../../../layers/Override.ts"
import { Store } from "../../../services/ledger/Store.ts"
import { missing, type Probe, type Saboteur } from "../probe/Probe.ts"
import * as Rig from "../probe/Rig.ts"
import { Skipped } from "../probe/Skipped.ts"
import { type Attempt, outOfTime } from "./Report.ts"
import { overridesOf } from "./UserLayers.ts"
import { watched } from "./Watch.ts"

export interface Options {
  readonly saboteur?: Saboteur | undefined
  /** The default export of the user's module of Layers. */
  readonly layers?: unknown
  readonly timeout: Duration.Duration
}

type Ending = Pick<Attempt, "ending" | "reason">

const MAX_REASON = 4000

/** By name, so that the assertions of node:assert and of chai both count. */
const isAssertion = (error: unknown): boolean => Predicate.hasProperty(error, "name") && error.name === "AssertionError"

/** The line of a probe that the error was raised on, if its stack has one. */
const placeOf = (error: unknown): string => {
  const stack = Predicate.hasProperty(error, "stack") ? String(error.stack) : ""
  const [, place] = /\/(probes\/[^/\s]+:\d+):\d+\)?$/m.exec(stack) ?? []
  return place === undefined ? "" : `${place}: `
}

export const reasonOf = (error: unknown): string => shorten(placeOf(error) + messageOf(error).trim(), MAX_REASON)

const endingOf = (exit: Exit.Exit<unknown, unknown>): Ending => {
  if (Exit.isSuccess(exit)) return { ending: "passed" }
  const error = Cause.squash(exit.cause)
  if (Predicate.isTagged(error, "Skipped")) return { ending: "skipped", reason: messageOf(error) }
  return { ending: isAssertion(error) ? "asserted" : "crashed", reason: reasonOf(error) }
}

/** The rig with the user's Layers below a probe's own overrides, and the saboteur above them. */
const fitted = (
  rig: Rig.Rig["Type"],
  below: ReadonlyArray<Override.Override>,
  above: ReadonlyArray<Override.Override>,
  onCommand: () => void,
): Rig.Rig["Type"] => ({
  ...rig,
  layer: (options = {}) => rig.layer({ ...options, overrides: [...below, ...(options.overrides ?? []), ...above] }),
  sabotage: (tag, real) => Override.apply([...below, ...above], tag, real),
  lodestar: (...args) => Effect.zipRight(Effect.sync(onCommand), rig.lodestar(...args)),
  get launch() {
    onCommand()
    return rig.launch
  },
})

/** Runs a probe once, in this process and on scratch state, and says how it ended. */
export const run = Effect.fnUntraced(function* (
  probe: Probe,
  { saboteur, layers, timeout }: Options,
): Effect.fn.Return<Attempt> {
  const saboteurs = probe.saboteurs.map(({ name }) => name)
  const unset = yield* missing(probe)
  if (unset.length > 0) return { ending: "skipped", reason: `it needs ${unset.join(" and ")}`, saboteurs }

  const crashes: Array<unknown> = []
  const used = new Set<string>()
  const layer = { used: [] as Array<string>, started_command: false }

  const attempt = Effect.gen(function* () {
    const own = layers === undefined ? [] : yield* overridesOf(layers)
    const rig = fitted(
      yield* Rig.Rig,
      own.map((override) => watched(override, { onUse: (service) => used.add(service) })),
      saboteur === undefined ? [] : [watched(saboteur, { onCrash: (defect) => crashes.push(defect) })],
      () => {
        // It would read another database than the probe, and fail through no fault of the user's store.
        if (own.some(({ service }) => service === Store.key)) {
          throw new Skipped({ message: "it starts the command, which cannot use your store" })
        }
        layer.started_command = true
      },
    )
    const services = yield* Effect.provideService(Layer.build(rig.layer(probe.options)), Rig.Rig, rig)
    // Every Lodestar calls its store as it starts and stops. Only what the probe itself causes counts as use.
    used.clear()
    const exit = yield* Effect.scoped(probe.run).pipe(
      Effect.provide(services),
      Effect.provideService(Rig.Rig, rig),
      Effect.exit,
    )
    layer.used = [...used].sort()
    return endingOf(exit)
  })

  const ending = yield* attempt.pipe(
    Effect.scoped,
    Effect.provide(Rig.layer()),
    Effect.catchAllCause((cause) =>
      Effect.succeed<Ending>({
        ending: "crashed",
        reason: `Lodestar could not be started or stopped: ${reasonOf(Cause.squash(cause))}`,
      }),
    ),
    Effect.timeoutOption(timeout),
    Effect.map(Option.getOrElse((): Ending => outOfTime(timeout))),
    Logger.withMinimumLogLevel(LogLevel.Error),
  )
  if (crashes.length > 0)
    return { ending: "crashed", reason: `the saboteur crashed: ${reasonOf(crashes[0])}`, saboteurs }
  return { ...ending, saboteurs, layer: layers === undefined ? undefined : layer }
})
