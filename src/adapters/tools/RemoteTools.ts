import * as Effect from "effect/Effect"
import type * as Tool from "../../domain/Tool.ts"
import { ActivePolicy } from "../../services/ActivePolicy.ts"
import type { ServedTools } from "./ServedTools.ts"

interface Adapter<Settings, E, R> {
  readonly make: (settings: Settings) => Effect.Effect<{ readonly tools: ReadonlyArray<Tool.Any> }, E, R>
}

/** An adapter's code and its drivers are loaded only if the policy has a section for it. */
const serve = <Settings, E, R>(
  settings: Settings | undefined,
  load: () => Promise<Adapter<Settings, E, R>>,
): Effect.Effect<ReadonlyArray<Tool.Any>, E, R> =>
  settings === undefined
    ? Effect.succeed([])
    : Effect.promise(load).pipe(
        Effect.flatMap(({ make }) => make(settings)),
        Effect.map(({ tools }) => tools),
      )

/** The tools that reach a server, of those that the policy switches on. */
export const remoteTools: ServedTools = Effect.gen(function* () {
  const { adapters = {} } = (yield* ActivePolicy).document
  return [
    ...(yield* serve(adapters.http, () => import("./http/Http.ts"))),
    ...(yield* serve(adapters.nostr, () => import("./nostr/Nostr.ts"))),
    ...(yield* serve(adapters.messaging, () => import("./messaging/Messaging.ts"))),
    ...(yield* serve(adapters.sql, () => import("./sql/Sql.ts"))),
    ...(yield* serve(adapters.vector, () => import("./vector/Vector.ts"))),
    ...(yield* serve(adapters.payments, () => import("./payments/Payments.ts"))),
  ]
})
