import { homedir } from "node:os"
import * as path from "node:path"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { isInside } from "../../domain/shared/Paths.ts"

/** The folders that a server is given, which by custom are its last arguments. */
export const servedFolders = Effect.fnUntraced(function* (launch: ReadonlyArray<string>, cwd = ".") {
  const fs = yield* FileSystem
  const served: Array<string> = []
  for (const argument of launch.slice(1).reverse()) {
    const location = path.resolve(cwd, argument)
    const folder = yield* Effect.option(Effect.zipLeft(fs.realPath(location), fs.readDirectory(location)))
    if (argument === "" || folder._tag === "None") break
    served.unshift(folder.value)
  }
  return served
})

/** Where an agent may write unasked. Desktop clients start servers in `/` or the home folder, which is no project. */
export const inferWorkspace = (project: string, served: ReadonlyArray<string>, userHome = homedir()): Array<string> => {
  const isProject = !isInside(project, userHome)
  if (isProject && (served.length === 0 || served.some((folder) => isInside(folder, project)))) return [project]
  return served.filter((folder) => folder !== "/")
}
