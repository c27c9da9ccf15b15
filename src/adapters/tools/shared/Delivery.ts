import * as Effect from "effect/Effect"
import { OutcomeUnknown } from "../../../domain/shared/Errors.ts"
import type { AdapterError } from "./AdapterError.ts"

/**
 * Runs work that has a point of no return, at which it calls `sending`. A failure after that point is an unknown
 * outcome, so a server's clear refusal has to come back as a value.
 */
export const attempt = <A, R>(
  tool: string,
  work: (sending: () => void) => Effect.Effect<A, AdapterError, R>,
): Effect.Effect<A, AdapterError | OutcomeUnknown, R> =>
  Effect.suspend(() => {
    let sent = false
    return Effect.mapError(
      work(() => {
        sent = true
      }),
      (error) => (sent ? new OutcomeUnknown({ tool, problem: problemOf(error) }) : error),
    )
  })

export const problemOf = (error: AdapterError): string =>
  error._tag === "AdapterTimeout" ? `no answer came within ${error.after_ms} ms` : error.problem
