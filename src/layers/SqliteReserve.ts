/**
 * SQLite needs free space even to delete rows. So a file beside the database holds some back, and the commands that
 * make room delete it first when the disk is full.
 */

import { rmSync, statfsSync, statSync, writeFileSync } from "node:fs"
import * as path from "node:path"
import * as Effect from "effect/Effect"

const MIB = 2 ** 20
const SMALLEST = 2 * MIB
const LARGEST = 32 * MIB
/** The reserve is made only while this many times its size is free, so it is not taken back as soon as it is released. */
const HEADROOM = 3

const fileIn = (folder: string): string => path.join(folder, "reserve")
const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0

const freeIn = (folder: string): number => {
  const { bavail, bsize } = statfsSync(folder)
  return bavail * bsize
}

/** Keeps the reserve about as large as the database, within limits. Calls go on without one, so a failure is ignored. */
export const keep = (database: string): Effect.Effect<void> =>
  Effect.ignore(
    Effect.try(() => {
      const folder = path.dirname(database)
      const wanted = Math.min(SMALLEST * (Math.floor(sizeOf(database) / SMALLEST) + 1), LARGEST)
      const lacking = wanted - sizeOf(fileIn(folder))
      if (lacking <= 0 || freeIn(folder) < HEADROOM * lacking) return
      writeFileSync(fileIn(folder), Buffer.alloc(lacking), { flag: "a", mode: 0o600 })
    }),
  )

/** Deletes the reserve if the disk has less room than it holds. */
export const release = (folder: string): Effect.Effect<void> =>
  Effect.ignore(
    Effect.try(() => {
      if (freeIn(folder) < sizeOf(fileIn(folder))) rmSync(fileIn(folder))
    }),
  )
