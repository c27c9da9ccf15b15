/** Finds a secret file among those that git would stage or show, although the command does not name it. */

import * as path from "node:path"
import type { AnalysisContext } from "../kernel/Analysis.ts"
import type { Git } from "../kernel/Git.ts"
import { hasSecretName, type SecretSource, secretAt, secretsIn } from "../provenance/SecretValues.ts"
import { isLiteral } from "../shell/Word.ts"
import type { Concern, Exposed, Operation } from "./Operation.ts"
import { changeFinder, forOneCall, pathFinder, shortName } from "./Repositories.ts"
import { EVERY_LINE } from "./Search.ts"
import { secretFinder } from "./SecretSearch.ts"

/** The lines of the files in a patch, without their marks and without the patch's headers. */
const linesOf = (patch: string): string =>
  (patch.match(/^(?!\+\+\+ |--- )[-+ ].*/gm) ?? []).map((line) => line.slice(1)).join("\n")

const finder = (context: AnalysisContext, git: Git) => {
  const { disk, places, policy } = context
  const marked = policy.secrets?.paths ?? []
  const changesAt = changeFinder(disk, git)
  const find = pathFinder(disk)
  const secretOnDisk = secretFinder(context)
  const sourceOf = (file: string): SecretSource | undefined =>
    marked.length > 0 || hasSecretName(file) ? secretAt(marked, file, places) : undefined

  /** A file such as `.npmrc` is often committed with plain settings, so its text decides, where that can be read. */
  const holdsSecret = (file: string, read: () => string | undefined): boolean => {
    const source = sourceOf(file)
    if (source === undefined) return false
    const text = read()
    if (text === undefined || text.includes("\0")) return true
    return source === "marked" ? text !== "" : secretsIn(text, source).length > 0
  }

  /** If git does not answer, any secret file that is not ignored may be among them. */
  const anySecret = (location: string): string | undefined =>
    secretOnDisk(location, { ...EVERY_LINE, skips: { ignored: true, hidden: false } })

  const secretIn = (location: string, exposed: Exposed): string | undefined => {
    if (exposed.kind === "stage") {
      const changes = changesAt(location)
      if (typeof changes === "string") return anySecret(location)
      return changes.find(
        (it) => !it.isFolder && exposed.states.includes(it.state) && holdsSecret(it.path, () => disk.text?.(it.path)),
      )?.path
    }
    const files = git.compared(location, exposed.comparison)
    if (typeof files === "string") return files === "no-answer" ? anySecret(location) : undefined
    return files.find((file) =>
      holdsSecret(file, () => {
        const patch = git.patch(file, exposed.comparison)
        return patch === "no-answer" ? undefined : linesOf(patch)
      }),
    )
  }

  return (exposed: Exposed): { readonly file: string; readonly source: SecretSource } | undefined => {
    // History can show a folder that is no longer on disk.
    const names = exposed.kind === "show" && isLiteral(exposed.path) ? [exposed.path] : find(exposed.path)
    const [file] = names.flatMap((name) => secretIn(path.posix.resolve(disk.follow(name)), exposed) ?? [])
    return file === undefined ? undefined : { file, source: sourceOf(file) ?? "usual" }
  }
}

export const exposedSecrets = (operations: ReadonlyArray<Operation>, context: AnalysisContext): Array<Concern> => {
  const exposures = operations.filter((it) => it.kind === "exposure")
  const { git } = context.disk
  if (git === undefined || exposures.length === 0) return []
  const secretOf = finder(context, forOneCall(git))
  return exposures.flatMap(({ by, exposed }): Array<Concern> => {
    const found = secretOf(exposed)
    if (found === undefined) return []
    const message = `${by} would ${exposed.kind} ${shortName(found.file, context.places)}, which holds secrets`
    return [{ kind: "concern", category: "secret", secret: found.source, message, words: [] }]
  })
}
