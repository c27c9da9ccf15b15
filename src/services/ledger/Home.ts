import { accessSync, constants, existsSync, statfsSync } from "node:fs"
import * as path from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { codeOf, StoreError } from "../../domain/shared/Errors.ts"
import { newId } from "../../domain/shared/Hash.ts"
import { describe } from "../../domain/shared/Schemas.ts"
import { stateFolder } from "./UserHome.ts"

/** The state folder: keys, pins, checkpoints and the SQLite database. Names are relative to it. */
export class Home extends Context.Tag("effect-lodestar/Home")<
  Home,
  {
    readonly path: string
    readonly read: <A, I>(name: string, schema: Schema.Schema<A, I>) => Effect.Effect<Option.Option<A>, StoreError>
    /** Atomic, synced to disk, and readable by the owner alone. */
    readonly write: (name: string, json: unknown) => Effect.Effect<void, StoreError>
    /** As `write`, but gives false and changes nothing if the file exists. */
    readonly create: (name: string, json: unknown) => Effect.Effect<boolean, StoreError>
    /** The JSON files in a folder. */
    readonly list: (folder: string) => Effect.Effect<ReadonlyArray<string>, StoreError>
  }
>() {}

/** Recovers from one kind of file system error, such as a file that is not there. */
export const when =
  <B>(reason: "NotFound" | "AlreadyExists", fallback: B) =>
  <A, R>(effect: Effect.Effect<A, PlatformError, R>): Effect.Effect<A | B, PlatformError, R> =>
    Effect.catchIf(
      effect,
      (error) => error._tag === "SystemError" && error.reason === reason,
      () => Effect.succeed(fallback),
    )

export const DISK_FULL = "the disk is full"

/** Why nothing can be written there, if the file system says. A failed write often reports something else. */
export const obstacleAt = (location: string): string | undefined => {
  if (!existsSync(location) && location !== path.dirname(location)) return obstacleAt(path.dirname(location))
  try {
    accessSync(location, constants.W_OK)
    const { bavail, blocks } = statfsSync(location)
    return bavail === 0 && blocks > 0 ? DISK_FULL : undefined
  } catch (error) {
    if (codeOf(error) === "EROFS") return "it is on a read-only file system"
    return codeOf(error) === "EACCES" ? `this user may not write to ${location}` : undefined
  }
}

const STICKY = 0o1000

const make = Effect.fnUntraced(function* (requested: string | undefined) {
  const fs = yield* FileSystem
  const wanted = path.resolve(requested ?? (yield* stateFolder))
  const failure = (name: string) => (error: PlatformError) =>
    new StoreError({ location: path.join(wanted, name), problem: error.description ?? error.message })
  const failedWrite = (name: string) => (error: PlatformError) => {
    const location = path.join(wanted, name)
    const problem = codeOf(error.cause) === "ENOSPC" ? DISK_FULL : obstacleAt(location)
    return problem === undefined ? failure(name)(error) : new StoreError({ location, problem })
  }

  const root = yield* Effect.gen(function* () {
    yield* fs.makeDirectory(wanted, { recursive: true, mode: 0o700 })
    const { mode } = yield* fs.stat(wanted)
    if (mode & STICKY) {
      return yield* new StoreError({
        location: wanted,
        problem: "it is a shared folder; set LODESTAR_HOME to one of your own",
      })
    }
    if (mode & 0o077) yield* fs.chmod(wanted, mode & 0o700)
    return yield* fs.realPath(wanted)
  }).pipe(Effect.mapError((error) => (error._tag === "StoreError" ? error : failedWrite("")(error))))

  const publish = <A>(
    name: string,
    json: unknown,
    place: (draft: string, file: string) => Effect.Effect<A, PlatformError>,
  ): Effect.Effect<A, StoreError> =>
    Effect.gen(function* () {
      const file = path.join(root, name)
      const draft = `${file}.${yield* newId}.tmp`
      yield* fs.makeDirectory(path.dirname(file), { recursive: true, mode: 0o700 })
      yield* Effect.addFinalizer(() => Effect.ignore(fs.remove(draft, { force: true })))
      const handle = yield* fs.open(draft, { flag: "wx", mode: 0o600 })
      yield* handle.writeAll(Buffer.from(`${JSON.stringify(json, null, 2)}\n`))
      yield* handle.sync
      return yield* place(draft, file)
    }).pipe(Effect.scoped, Effect.mapError(failedWrite(name)))

  return Home.of({
    path: root,
    read: (name, schema) =>
      fs.readFileString(path.join(root, name)).pipe(
        Effect.asSome,
        when("NotFound", Option.none<string>()),
        Effect.mapError(failure(name)),
        Effect.flatMap(Effect.transposeMapOption(Schema.decode(Schema.parseJson(schema)))),
        Effect.catchTag(
          "ParseError",
          (error) => new StoreError({ location: path.join(root, name), problem: `it is damaged (${describe(error)})` }),
        ),
      ),
    write: (name, json) => publish(name, json, fs.rename),
    create: (name, json) =>
      publish(name, json, (draft, file) => fs.link(draft, file).pipe(Effect.as(true), when("AlreadyExists", false))),
    list: (folder) =>
      fs.readDirectory(path.join(root, folder)).pipe(
        when("NotFound", []),
        Effect.map((names) =>
          names
            .filter((name) => name.endsWith(".json"))
            .sort()
            .map((name) => path.join(folder, name)),
        ),
        Effect.mapError(failure(folder)),
      ),
  })
})

/** Without a path: `LODESTAR_HOME`, else `lodestar` in the XDG state folder. */
export const layer = (folder?: string): Layer.Layer<Home, StoreError, FileSystem> => Layer.effect(Home, make(folder))
