import { createHash } from "node:crypto"
import { type BigIntStats, constants } from "node:fs"
import * as fs from "node:fs/promises"
import * as path from "node:path"
import * as Effect from "effect/Effect"
import type { Scope } from "effect/Scope"
import { newId } from "../../../domain/shared/Hash.ts"
import { attempt, type FileError, type Folder, open, type Root, refuse, tolerate } from "./Root.ts"

/** A name in a folder that is held open. */
export interface Slot {
  readonly root: Root
  readonly folder: Folder
  readonly location: string
}

export interface Snapshot {
  readonly stats: BigIntStats
  /** As much of the start as was asked for. */
  readonly head: Buffer
  /** Of the whole file; null if it is too large to read to its end. */
  readonly sha256: string | null
}

const MAX_HASHED_BYTES = 256 * 2 ** 20
const CHUNK_BYTES = 256 * 2 ** 10

const entryOf = ({ folder, location }: Slot): string => folder.entry(path.basename(location))

const inspect = (slot: Slot): Effect.Effect<BigIntStats | undefined, FileError> =>
  attempt(slot.root, slot.location, () => fs.lstat(entryOf(slot), { bigint: true }).catch(tolerate("ENOENT")))

const requireRegular = ({ root, location }: Slot, stats: BigIntStats): Effect.Effect<void, FileError> => {
  if (stats.isFile()) return Effect.void
  const kind = stats.isSymbolicLink()
    ? "a symbolic link"
    : stats.isDirectory()
      ? "a folder"
      : "a FIFO, socket or device"
  return Effect.fail(refuse(root, `${location} is ${kind}, not a regular file`))
}

/** Gives undefined if there is no such file. Holds no more than `keepBytes` of it in memory. */
export const read = Effect.fnUntraced(function* (slot: Slot, keepBytes: number) {
  const { root, location } = slot
  // Merely opening a device can set it off, so look first; and look again, since the name may have been reused.
  const seen = yield* inspect(slot)
  if (seen === undefined) return undefined
  yield* requireRegular(slot, seen)
  const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY
  const handle = yield* open(root, location, entryOf(slot), flags)
  const stats = yield* attempt(root, location, () => handle.stat({ bigint: true }))
  yield* requireRegular(slot, stats)

  const size = Number(stats.size)
  const whole = size <= MAX_HASHED_BYTES
  const end = whole ? size : Math.min(size, keepBytes)
  const hash = createHash("sha256")
  const kept: Array<Buffer> = []
  for (let position = 0; position < end; ) {
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - position))
    const { bytesRead } = yield* attempt(root, location, () => handle.read(buffer, 0, buffer.length, position))
    if (bytesRead === 0) return yield* refuse(root, `${location} shrank while it was being read`)
    hash.update(buffer.subarray(0, bytesRead))
    if (position < keepBytes) kept.push(buffer.subarray(0, Math.min(bytesRead, keepBytes - position)))
    position += bytesRead
  }
  return { stats, head: Buffer.concat(kept), sha256: whole ? hash.digest("hex") : null } satisfies Snapshot
}, Effect.scoped)

/** Rename would replace a read-only file, which an ordinary write could not. */
export const requireWritable = (slot: Slot): Effect.Effect<void, FileError> =>
  attempt(slot.root, slot.location, () => fs.access(entryOf(slot), constants.W_OK))

/** Without the setuid and setgid bits, which an ordinary write clears too. */
const PERMISSIONS = 0o777

/** Writes and syncs a hidden file beside the slot, with the owner and mode of `like`. The Scope removes it. */
export const draft: (
  slot: Slot,
  bytes: Uint8Array,
  like: BigIntStats | undefined,
) => Effect.Effect<string, FileError, Scope> = Effect.fnUntraced(function* ({ root, folder, location }, bytes, like) {
  const entry = folder.entry(`.lodestar-${yield* newId}.tmp`)
  yield* Effect.addFinalizer(() => Effect.ignore(Effect.tryPromise(() => fs.unlink(entry))))
  const flags = constants.O_WRONLY | constants.O_CREAT | constants.O_EXCL
  const handle = yield* open(root, location, entry, flags, like === undefined ? 0o666 : 0o600)
  yield* attempt(root, location, async () => {
    await handle.writeFile(bytes)
    if (like !== undefined) {
      await handle.chown(Number(like.uid), Number(like.gid)).catch(tolerate("EPERM", "EINVAL"))
      await handle.chmod(Number(like.mode) & PERMISSIONS)
    }
    await handle.sync()
  })
  return entry
})

const stamp = (stats: BigIntStats | undefined): string =>
  [stats?.dev, stats?.ino, stats?.size, stats?.mtimeNs, stats?.ctimeNs].join()

/** Puts a draft in the slot in one step, or with no draft empties it, unless the slot is no longer as it was `seen`. */
export const swap = Effect.fnUntraced(function* (
  slot: Slot,
  seen: BigIntStats | undefined,
  drafted: string | undefined,
) {
  const { root, location } = slot
  if (stamp(yield* inspect(slot)) !== stamp(seen)) {
    return yield* refuse(root, `${location} was changed by something else just now`)
  }
  yield* attempt(root, location, () => {
    if (drafted === undefined) return fs.unlink(entryOf(slot))
    // Unlike rename, link never replaces a file that has appeared meanwhile.
    return seen === undefined ? fs.link(drafted, entryOf(slot)) : fs.rename(drafted, entryOf(slot))
  })
  // The change is made by now, and some file systems cannot sync a folder.
  yield* Effect.ignore(Effect.tryPromise(() => slot.folder.handle.sync()))
})
