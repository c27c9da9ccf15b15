import * as Either from "effect/Either"
import { NotFound } from "./Errors.ts"

/** Picks the one item that an id, or a unique prefix of it, names. */
export const byPrefix = <A extends { readonly id: string }>(
  kind: string,
  id: string,
  items: ReadonlyArray<A>,
): Either.Either<A, NotFound> => {
  const exact = items.filter((item) => item.id === id)
  const [match, ...others] = exact.length > 0 ? exact : items.filter((item) => id !== "" && item.id.startsWith(id))
  return match !== undefined && others.length === 0
    ? Either.right(match)
    : Either.left(new NotFound({ kind, id, ambiguous: others.length > 0 }))
}
