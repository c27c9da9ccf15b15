import { homedir } from "node:os"
import * as path from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { isInside } from "../domain/Paths.ts"

/**
 * The folders that an agent works in, when nobody has named them. Servers are given theirs as their last arguments.
 * Desktop clients start servers in `/` or the home folder, which is never taken for a project.
 */
export const inferWorkspace = Effect.fnUntraced(function* (project: string, launch: ReadonlyArray<string>) {
  const fs = yield* FileSystem
  const served: Array<string> = []
  for (const argument of launch.slice(1).reverse()) {
    const folder = yield* Effect.option(Effect.zipLeft(fs.realPath(path.resolve(argument)), fs.readDirectory(argument)))
    if (folder._tag === "None") break
    served.unshift(folder.value)
  }
  const isProject = !isInside(project, homedir())
  if (isProject && (served.length === 0 || served.some((folder) => isInside(folder, project)))) return [project]
  return served.filter((folder) => folder !== "/")
})
