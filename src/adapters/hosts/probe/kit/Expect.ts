import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { messageOf } from "../../../../domain/shared/Errors.ts"

/** Asserts that the effect fails with this tag, and gives the error. */
export const failsWith = <A, E, R, const Tag extends string>(
  tag: Tag,
  effect: Effect.Effect<A, E, R>,
): Effect.Effect<Extract<E, { _tag: Tag }>, never, R> =>
  Effect.matchEffect(effect, {
    onSuccess: () => Effect.sync(() => assert.fail(`expected ${tag}, but it succeeded`)),
    onFailure: (error) =>
      Effect.sync(() => {
        assert.ok(Predicate.isTagged(error, tag), `expected ${tag}, but got ${error}`)
        return error as Extract<E, { _tag: Tag }>
      }),
  })

/** Asserts that the effect goes through, and gives its result. For a control, which a saboteur may be meant to break. */
export const succeeds = <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A, never, R> =>
  Effect.catchAll(effect, (error) => Effect.sync(() => assert.fail(`expected success, but got: ${messageOf(error)}`)))
