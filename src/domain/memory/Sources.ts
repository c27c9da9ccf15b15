import * as path from "node:path"
import * as Either from "effect/Either"
import { NotFound } from "../shared/Errors.ts"
import type { Met } from "./Link.ts"

/**
 * Tells the places that a name stands for: a document, a call, a tool or a session. A path may be spelt from `cwd` or
 * from the project. Failing all that, the end of one document's path or the start of one session's id will do.
 */
export const named = (
  name: string,
  places: ReadonlyArray<Met>,
  folders: { readonly project: string; readonly cwd: string },
): Either.Either<(place: Met) => boolean, NotFound> => {
  const paths = [path.resolve(folders.cwd, name), path.resolve(folders.project, name)]
  const fileOf = ({ document }: Met): string | undefined => document && path.resolve(folders.project, document)
  const isExact = (place: Met): boolean =>
    [place.source, place.document, place.tool, place.session].includes(name) || paths.includes(fileOf(place) ?? "")
  if (places.some(isExact)) return Either.right(isExact)

  const completion = (place: Met): string | undefined => {
    if (fileOf(place)?.endsWith(`/${name}`)) return fileOf(place)
    return name.length >= 4 && place.session.startsWith(name) ? place.session : undefined
  }
  const completions = new Set(places.flatMap((place) => completion(place) ?? []))
  return completions.size === 1
    ? Either.right((place: Met) => completion(place) !== undefined)
    : Either.left(new NotFound({ kind: "source in this project", id: name, ambiguous: completions.size > 1 }))
}
