import * as fs from "node:fs/promises"
import { homedir } from "node:os"
import * as path from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { isInside, PATH_MAX } from "../../../domain/shared/Paths.ts"
import { Session } from "../../../services/kernel/Session.ts"
import { InvalidSettings } from "../shared/AdapterError.ts"
import { text } from "../shared/Arguments.ts"
import { follow, objection, type Root } from "./Root.ts"

/** A folder that a setting names. */
export interface Place {
  readonly real: string
  /** As the operator wrote it, made absolute. An agent may have been told this spelling. */
  readonly spelt: string
  /** The folder that the gate reads relative paths against. */
  readonly project: string
}

export const project: Effect.Effect<string, never, Session> = Effect.flatMap(Session, ({ workspace }) =>
  follow(path.resolve(workspace[0] ?? ".")),
)

/** A path in the operator's settings. Unlike an agent's, it may start with `~`. */
export const fromSetting = (project: string, setting: string): string =>
  path.resolve(project, setting.replace(/^~(?=\/|$)/, homedir))

export const placeOf = Effect.fnUntraced(function* (adapter: string, key: string, setting: string) {
  const base = yield* project
  const spelt = fromSetting(base, setting)
  const real = yield* follow(spelt)
  yield* Effect.tryPromise({
    try: () => fs.opendir(real).then((folder) => folder.close()),
    catch: () => new InvalidSettings({ adapter, problem: `${key}: ${spelt} is not a folder that can be opened` }),
  })
  return { real, spelt, project: base } satisfies Place
})

/** Where a decoded argument points, before any link is followed. */
export const absolute = (place: Place, argument: string): string => path.resolve(place.project, argument)

/**
 * A path under the root. It decodes to the one spelling in which the gate and the tool mean the same file: relative
 * to the project, or absolute where the gate would read it as something else.
 */
export const PathArgument = (root: Root, place: Place): Schema.Schema<string> => {
  const locate = (argument: string): string => {
    const location = path.resolve(root.path, argument)
    return isInside(place.spelt, location) && !isInside(root.path, location)
      ? path.join(root.path, path.relative(place.spelt, location))
      : location
  }
  const forGate = (location: string): string => {
    const relative = path.relative(place.project, location)
    return isInside(place.project, location) && !/^(?:$|~|file:)/i.test(relative) ? relative : location
  }
  const given = text(`Relative to ${root.path}, or absolute inside it.`, PATH_MAX)
  return Schema.compose(
    Schema.transform(given, Schema.String, { decode: (it) => forGate(locate(it)), encode: (it) => it }),
    Schema.String.pipe(
      Schema.filter((it) => {
        if (/[\\\p{Cc}\p{Cs}]/u.test(it)) return "a path has no backslashes and no control characters"
        const problem = objection(root, absolute(place, it))
        return problem === undefined || `${absolute(place, it)} ${problem}`
      }),
    ),
  )
}
