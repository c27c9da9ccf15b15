import * as Effect from "effect/Effect"
import type * as Tool from "../../../domain/kernel/Tool.ts"

interface Adapter<Settings, E, R> {
  readonly make: (settings: Settings) => Effect.Effect<{ readonly tools: ReadonlyArray<Tool.Any> }, E, R>
}

/** An adapter's code and its drivers are loaded only if the policy has a section for it. */
export const serve = <Settings, E, R>(
  settings: Settings | undefined,
  load: () => Promise<Adapter<Settings, E, R>>,
): Effect.Effect<ReadonlyArray<Tool.Any>, E, R> =>
  settings === undefined
    ? Effect.succeed([])
    : Effect.promise(load).pipe(
        Effect.flatMap(({ make }) => make(settings)),
        Effect.map(({ tools }) => tools),
      )
