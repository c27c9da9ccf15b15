import * as Effect from "effect/Effect"
import { curatorSession } from "../domain/ledger/MaintenanceSessions.ts"
import * as Lodestar from "../layers/Lodestar.ts"
import * as Session from "../services/kernel/Session.ts"
import { Curation } from "../services/memory/Curation.ts"
import { withoutPolicy } from "./Stack.ts"

const asCurator = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
  Effect.flatMap(Session.Session, ({ project }) =>
    Session.named(curatorSession(project), { actor: "operator" })(effect),
  )

/** For commands that apply the policy's `memory` or `secrets` section. */
export const underPolicy = <A, E, R>(
  effect: Effect.Effect<A, E, R>,
  { policy }: { readonly policy: string | undefined },
) => Effect.provide(asCurator(effect), Lodestar.layer({ policy }))

/** For the others, so that a broken policy never stands in the way of a quarantine. */
export const inProject = <A, E, R>(effect: Effect.Effect<A, E, R>) => withoutPolicy(asCurator(effect))

export const fromSource = Effect.fnUntraced(function* (name: string) {
  return yield* (yield* Curation).from(name, { project: (yield* Session.Session).project, cwd: process.cwd() })
})
