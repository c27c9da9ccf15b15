import type { NodeContext } from "@effect/platform-node/NodeContext"
import type * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"
import type * as Tool from "../../domain/kernel/Tool.ts"
import type * as Lodestar from "../../layers/Lodestar.ts"

/** Tools that `lodestar proxy` serves itself. A failure stops the proxy at its start, with the error's message. */
export type ServedTools = Effect.Effect<ReadonlyArray<Tool.Any>, Error, Lodestar.Services | NodeContext | Scope>
