import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import * as Lodestar from "../layers/Lodestar.ts"
import { optional } from "./Flags.ts"

export const policyOption = optional(
  Options.text("policy"),
  "A signed policy file. By default the project's lodestar.yaml.",
)

/** For commands that run no tool. They keep working while the project's policy is being edited. */
export const withoutPolicy = <A, E, R>(effect: Effect.Effect<A, E, R>) =>
  Effect.provide(effect, Lodestar.layer({ policy: {} }))
