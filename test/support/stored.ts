import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { Effect } from "effect"
import { Rig } from "effect-lodestar/probe"
import { events } from "../../packs/support/fixtures.ts"

/** All that someone with the state folder could read: the bytes of its files, and the payloads that lie packed in them. */
export const storedText = Effect.gen(function* () {
  const files = readdirSync((yield* Rig).home, { recursive: true, withFileTypes: true }).filter((it) => it.isFile())
  const bytes = files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1"))
  return [...bytes, JSON.stringify(yield* events())].join()
})
