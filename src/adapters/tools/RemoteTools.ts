import * as Effect from "effect/Effect"
import { ActivePolicy } from "../../services/policy/ActivePolicy.ts"
import type { ServedTools } from "./ServedTools.ts"
import { serve } from "./shared/Serve.ts"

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
