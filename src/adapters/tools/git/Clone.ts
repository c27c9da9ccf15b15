import * as fs from "node:fs/promises"
import * as path from "node:path"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Schema from "effect/Schema"
import type { Invocation } from "../../../domain/kernel/Approval.ts"
import * as Precondition from "../../../domain/kernel/Precondition.ts"
import * as Tool from "../../../domain/kernel/Tool.ts"
import { isFrom } from "../../../domain/policy/settings/GitNames.ts"
import { absolute, PathArgument, type Place } from "../filesystem/PathArgument.ts"
import * as Root from "../filesystem/Root.ts"
import { strict, text } from "../shared/Arguments.ts"
import * as Process from "../shared/Process.ts"
import type { Endpoint } from "./Endpoint.ts"
import { Branch } from "./Push.ts"
import * as Repository from "./Repository.ts"
import { type Installed, runner } from "./Runner.ts"

export interface CloneInput {
  readonly url: string
  readonly destination: string
  readonly branch?: string | undefined
  readonly depth?: number | undefined
}

export const CloneResult = Schema.Struct({
  url: Schema.String,
  path: Schema.String,
  /** Null if the source has no commits. */
  commit: Schema.NullOr(Schema.String),
})
export type CloneResult = typeof CloneResult.Type

const NAME = "git.clone"

export const cloneTool = (git: Installed, place: Place, state: string, sources: ReadonlyArray<Endpoint>) => {
  const root: Root.Root = { tool: NAME, path: place.real, state, writes: true }
  const allowed = sources.map(({ url }) => url).join(", ") || "there is none"
  const unlisted = `it is not an allowed source (${allowed})`
  const sourceOf = (url: string): Endpoint | undefined => sources.find((source) => isFrom(source.url, url))

  const vacancy = Effect.fnUntraced(function* ({ destination }: CloneInput) {
    const location = yield* Root.followFolders(absolute(place, destination))
    const entry = (yield* Root.findParent(root, location))?.entry(path.basename(location))
    const vacant = yield* Root.attempt(root, location, async () => {
      const stats = entry === undefined ? undefined : await fs.lstat(entry).catch(Root.tolerate("ENOENT"))
      return entry === undefined || stats === undefined || (stats.isDirectory() && !(await fs.readdir(entry)).length)
    })
    return vacant ? location : yield* Root.refuse(root, `${location} exists, and is not an empty folder`)
  }, Effect.scoped)

  /** Rename replaces an empty folder and nothing else, and follows no link. */
  const install = Effect.fnUntraced(function* (clone: string, location: string) {
    const parent = yield* Effect.acquireRelease(Root.openParent(root, location, "create"), ({ made }, exit) =>
      Exit.isFailure(exit) ? Root.removeFolders(root, made) : Effect.void,
    )
    const move = (from: string): Promise<true> =>
      fs.rename(from, parent.entry(path.basename(location))).then(() => true)
    if (yield* Root.attempt(root, location, () => move(clone).catch(Root.tolerate("EXDEV")))) return
    const copy = path.join(yield* Process.scratchFolder(NAME, parent.entry(".")), "clone")
    yield* Root.attempt(root, location, () =>
      fs.cp(clone, copy, { recursive: true, verbatimSymlinks: true }).then(() => move(copy)),
    )
  }, Effect.uninterruptible)

  const run = Effect.fnUntraced(function* ({ url, branch, depth }: CloneInput, { expected }: Invocation) {
    const source = sourceOf(url)
    if (source === undefined) return yield* Root.refuse(root, unlisted)
    // Made in the state folder, where no other tool can plant a config while git is still reading it.
    const scratch = yield* Process.scratchFolder(NAME, state)
    const clone = path.join(scratch, "clone")
    const options = [...(branch ? [`--branch=${branch}`] : []), ...(depth ? [`--depth=${depth}`] : [])]
    const args = ["clone", "--quiet", "--no-local", "--template=", ...options, "--", url, clone]
    yield* runner(git, NAME, scratch, {}).run(args, source.setup())
    const commit = yield* Repository.query(runner(git, NAME, clone, {}), "rev-parse", "--quiet", "--verify", "HEAD")
    const location = String(expected.destination)
    yield* install(clone, location)
    return { url, path: location, commit }
  }, Effect.scoped)

  return Tool.make({
    name: NAME,
    description: `Clone a repository, without its submodules, into a new or empty folder under ${place.real}.`,
    level: "L3",
    targets: { url: "url", destination: "path" },
    pinned: (argument, value) => argument === "url" && sources.some(({ url }) => url === value),
    input: strict({
      url: text(`One of: ${allowed}`, 2048).pipe(Schema.filter((url) => sourceOf(url) !== undefined || unlisted)),
      destination: PathArgument(root, place),
      branch: Schema.optional(Branch),
      depth: Schema.optional(
        Schema.Number.pipe(
          Schema.int(),
          Schema.between(1, 1_000_000, { description: "Fetch only this many commits." }),
        ),
      ),
    }),
    output: CloneResult,
    preconditions: [Precondition.unchanged("destination", vacancy)],
    run,
  })
}
