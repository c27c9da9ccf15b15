import { constants } from "node:fs"
import * as fs from "node:fs/promises"
import * as path from "node:path"
import { getSystemErrorMap } from "node:util"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Scope } from "effect/Scope"
import { codeOf, messageOf } from "../../../domain/shared/Errors.ts"
import { isInside } from "../../../domain/shared/Paths.ts"
import { AdapterFailed, AdapterRefused } from "../shared/AdapterError.ts"

export type FileError = AdapterRefused | AdapterFailed

/** The folder that one tool is confined to. Its paths are absolute and real. */
export interface Root {
  readonly tool: string
  readonly path: string
  /** Lodestar's state folder, which stays out of reach even where it lies inside the root. */
  readonly state: string
  readonly writes: boolean
}

/** A folder that is held open, so that renaming it, or swapping a link in for it, redirects nothing. */
export interface Folder {
  /** The path by which to reach an entry of this very folder. */
  readonly entry: (name: string) => string
  readonly handle: fs.FileHandle
  /** The folders that were made on the way to it, outermost first. */
  readonly made: ReadonlyArray<string>
}

const O_NOFOLLOW_ANY_ON_MACOS = 0x20000000
export const NO_LINKS = process.platform === "darwin" ? O_NOFOLLOW_ANY_ON_MACOS : constants.O_NOFOLLOW

export const refuse = (root: Root, problem: string): AdapterRefused => new AdapterRefused({ tool: root.tool, problem })

/** One system call. Its error names `location`, not the descriptor through which that was reached. */
export const attempt = <A>(root: Root, location: string, call: () => Promise<A>): Effect.Effect<A, AdapterFailed> =>
  Effect.tryPromise({
    try: call,
    catch: (error) => {
      const known = Predicate.hasProperty(error, "errno") ? getSystemErrorMap().get(Number(error.errno)) : undefined
      return new AdapterFailed({ tool: root.tool, problem: `${location}: ${known?.[1] ?? messageOf(error)}` })
    },
  })

/** For `Promise.catch`: gives undefined for these error codes. */
export const tolerate =
  (...codes: ReadonlyArray<string>) =>
  (error: unknown): undefined => {
    if (codes.includes(codeOf(error))) return undefined
    throw error
  }

// HFS+ ignores invisible characters in names, and FAT and NTFS ignore trailing dots and know `.git` as `git~1`.
const isGitName = (name: string): boolean => /^(?:\.git|git~1)[. ]*$/i.test(name.replace(/\p{Cf}/gu, ""))

/** Why an absolute, normalised path is off limits, if it is. */
export const objection = (root: Root, location: string): string | undefined => {
  if (!isInside(root.path, location)) return `is outside ${root.path}`
  if (isInside(root.state.toLowerCase(), location.toLowerCase())) return "is in Lodestar's state folder"
  return root.writes && path.relative(root.path, location).split("/").some(isGitName)
    ? "is part of a .git folder, where a write can make git run a program"
    : undefined
}

/** Follows the links in as much of a path as exists. */
export const follow = (location: string): Effect.Effect<string> =>
  Effect.orElse(
    Effect.tryPromise(() => fs.realpath(location)),
    () => Effect.map(follow(path.dirname(location)), (folder) => path.join(folder, path.basename(location))),
  )

/** As `follow`, but leaves the last name alone: a write never goes through a link. */
export const followFolders = (location: string): Effect.Effect<string> =>
  Effect.map(follow(path.dirname(location)), (folder) => path.join(folder, path.basename(location)))

export const open = (
  root: Root,
  location: string,
  entry: string,
  flags: number,
  mode?: number,
): Effect.Effect<fs.FileHandle, AdapterFailed, Scope> =>
  Effect.acquireRelease(
    attempt(root, location, () => fs.open(entry, flags | NO_LINKS, mode)),
    (handle) => Effect.ignore(Effect.tryPromise(() => handle.close())),
  )

// Node has no openat. Linux offers the same through /proc; elsewhere NO_LINKS has to carry the check.
const held = (location: string, handle: fs.FileHandle, made: ReadonlyArray<string>): Folder => ({
  entry: (name) => `${process.platform === "linux" ? `/proc/self/fd/${handle.fd}` : location}/${name}`,
  handle,
  made,
})

const FOLDER = constants.O_RDONLY | constants.O_DIRECTORY

/**
 * Opens the folder that holds `location`, going down from the root one name at a time and through no link. With
 * "stop" it gives undefined where a folder is missing.
 */
const descend = Effect.fnUntraced(function* (root: Root, location: string, missing: "fail" | "stop" | "create") {
  const problem = location === root.path ? "is a folder" : objection(root, location)
  if (problem !== undefined) return yield* refuse(root, `${location} ${problem}`)

  let reached = root.path
  let folder = held(reached, yield* open(root, reached, reached, FOLDER), [])
  if ((yield* attempt(root, reached, () => fs.realpath(folder.entry(".")))) !== root.path) {
    return yield* refuse(root, `${root.path} has been moved`)
  }
  for (const name of path.relative(root.path, location).split("/").slice(0, -1)) {
    reached = path.join(reached, name)
    const entry = folder.entry(name)
    const absent = (yield* attempt(root, reached, () => fs.lstat(entry).catch(tolerate("ENOENT")))) === undefined
    if (absent && missing === "stop") return undefined
    if (absent && missing === "create") yield* attempt(root, reached, () => fs.mkdir(entry).catch(tolerate("EEXIST")))
    folder = held(reached, yield* open(root, reached, entry, FOLDER), absent ? [...folder.made, reached] : folder.made)
  }
  return folder
})

export const findParent = (root: Root, location: string): Effect.Effect<Folder | undefined, FileError, Scope> =>
  descend(root, location, "stop")

export const openParent = (
  root: Root,
  location: string,
  missing: "fail" | "create" = "fail",
): Effect.Effect<Folder, FileError, Scope> =>
  Effect.filterOrDieMessage(descend(root, location, missing), Predicate.isNotUndefined, "only a search stops early")

/** Removes the folders that a write made, innermost first, as far as they are empty. */
export const removeFolders = (root: Root, made: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.forEach(made.toReversed(), (location) =>
    Effect.scoped(
      Effect.flatMap(openParent(root, location), (parent) =>
        attempt(root, location, () => fs.rmdir(parent.entry(path.basename(location)))),
      ),
    ),
  ).pipe(Effect.ignore)
