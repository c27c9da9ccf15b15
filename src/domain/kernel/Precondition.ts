import * as Effect from "effect/Effect"
import type { Json } from "../shared/Json.ts"

/** Something that must still be so when the tool runs, however long the call was held. */
export interface Precondition<In> {
  readonly id: string
  /** Whether the value to expect is the one seen at proposal. Otherwise it is `true`. */
  readonly snapshot: boolean
  observe(input: In): Effect.Effect<Json, unknown>
}

/** The values that a call's preconditions must have, by id. Approvers sign them with the call. */
export type Expectations = Readonly<Record<string, Json>>

/** Checked once, just before the tool runs. */
export const holds = <In, E>(id: string, check: (input: In) => Effect.Effect<boolean, E>): Precondition<In> => ({
  id,
  snapshot: false,
  observe: (input) => Effect.suspend(() => check(input)),
})

/** Observed when the call is proposed, and again just before the tool runs. The two must be equal. */
export const unchanged = <In, E>(id: string, observe: (input: In) => Effect.Effect<Json, E>): Precondition<In> => ({
  id,
  snapshot: true,
  observe: (input) => Effect.suspend(() => observe(input)),
})
