import { execFileSync } from "node:child_process"
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { Effect } from "effect"
import { events, Rig } from "effect-lodestar/probe"

/** All that someone with the state folder could read: the bytes of its files, and the payloads that lie packed in them. */
export const storedText = Effect.gen(function* () {
  const files = readdirSync((yield* Rig).home, { recursive: true, withFileTypes: true }).filter((it) => it.isFile())
  // In another process: closing a file that SQLite has open here would drop its locks.
  const paths = files.map((file) => join(file.parentPath, file.name))
  const bytes = execFileSync("cat", paths, { encoding: "latin1", maxBuffer: 2 ** 28 })
  return [bytes, JSON.stringify(yield* events())].join()
})
