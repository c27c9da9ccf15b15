import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Expectations, Precondition } from "../../domain/kernel/Precondition.ts"
import { messageOf, PreconditionFailed } from "../../domain/shared/Errors.ts"
import { canonical, type Json } from "../../domain/shared/Json.ts"

export interface Checks<In> {
  readonly tool: string
  readonly input: In
  readonly preconditions: ReadonlyArray<Precondition<In>>
}

/** A check that fails to run counts as a check that failed. */
export class PreconditionChecker extends Context.Tag("effect-lodestar/PreconditionChecker")<
  PreconditionChecker,
  {
    /** At proposal: the values that the call will be approved against. */
    readonly expect: <In>(checks: Checks<In>) => Effect.Effect<Expectations, PreconditionFailed>
    /** After approval, just before the tool runs. */
    readonly recheck: <In>(checks: Checks<In>, expected: Expectations) => Effect.Effect<void, PreconditionFailed>
  }
>() {}

const failed = <In>({ tool }: Checks<In>, { id }: Precondition<In>, problem: string): PreconditionFailed =>
  new PreconditionFailed({ tool, precondition: id, problem })

const observe = <In>(checks: Checks<In>, precondition: Precondition<In>): Effect.Effect<Json, PreconditionFailed> =>
  precondition.observe(checks.input).pipe(
    Effect.catchAllDefect(Effect.fail),
    Effect.mapError((error) => failed(checks, precondition, `could not be checked: ${messageOf(error)}`)),
  )

export const layer: Layer.Layer<PreconditionChecker> = Layer.succeed(PreconditionChecker, {
  expect: Effect.fnUntraced(function* <In>(checks: Checks<In>) {
    const expected = new Map<string, Json>()
    for (const precondition of checks.preconditions) {
      if (expected.has(precondition.id)) return yield* failed(checks, precondition, "is declared twice")
      expected.set(precondition.id, precondition.snapshot ? yield* observe(checks, precondition) : true)
    }
    return Object.fromEntries(expected)
  }),
  recheck: Effect.fnUntraced(function* <In>(checks: Checks<In>, expected: Expectations) {
    for (const precondition of checks.preconditions) {
      if (canonical(yield* observe(checks, precondition)) === canonical(expected[precondition.id])) continue
      const problem = precondition.snapshot ? "has changed since the call was proposed" : "does not hold"
      return yield* failed(checks, precondition, problem)
    }
  }),
})
