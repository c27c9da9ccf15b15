import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Policy from "../../domain/policy/Policy.ts"
import type { PolicyInput } from "../../domain/policy/PolicyDocument.ts"
import { PolicyError } from "../../domain/shared/Errors.ts"

/** The policy in force. It is fixed for the life of the Layer. */
export class ActivePolicy extends Context.Tag("effect-lodestar/ActivePolicy")<ActivePolicy, Policy.Policy>() {}

/** A policy written in the program is as trusted as the program, so it needs no signature. */
export const layer = (input: PolicyInput): Layer.Layer<ActivePolicy, PolicyError> =>
  Layer.effect(
    ActivePolicy,
    Effect.mapError(Policy.decode(input), ({ message }) => new PolicyError({ file: "policy", problem: message })),
  )
