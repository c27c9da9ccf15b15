/**
 * Remembers that a session has an event which never reached the ledger. The store is what failed, so the marker is an
 * empty file, which can usually be made even on a full disk. The session's next event finds it.
 */
import { existsSync, rmSync, writeFileSync } from "node:fs"
import * as path from "node:path"
import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { sha256 } from "../../../domain/shared/Hash.ts"
import { stateFolder } from "../../../services/ledger/UserHome.ts"

export interface Marker {
  /** Whether an earlier event left it. */
  readonly wasSet: boolean
  /** False if it could be written nowhere. */
  readonly set: Effect.Effect<boolean>
  readonly clear: Effect.Effect<void>
}

export const markerOf = Effect.fnUntraced(function* (session: string) {
  const state = path.resolve(yield* stateFolder)
  // The state folder itself may be what is broken.
  const temporary = yield* Effect.orElseSucceed(Config.nonEmptyString("TMPDIR"), () => "/tmp")
  const name = `lodestar-unrecorded-${sha256(JSON.stringify([state, session]))}`
  const files = [state, temporary].map((folder) => path.join(folder, name))
  const create = (file: string): boolean => Either.isRight(Either.try(() => writeFileSync(file, "", { flag: "wx" })))
  return {
    wasSet: files.some(existsSync),
    set: Effect.sync(() => files.some(existsSync) || files.some(create)),
    clear: Effect.forEach(files, (file) => Effect.ignore(Effect.try(() => rmSync(file, { force: true }))), {
      discard: true,
    }),
  } satisfies Marker
})
