import * as Effect from "effect/Effect"
import { sha256 } from "../../../domain/shared/Hash.ts"
import { Home } from "../../../services/ledger/Home.ts"
import { Ledger } from "../../../services/ledger/Ledger.ts"
import { Store } from "../../../services/ledger/Store.ts"
import { AdapterRefused } from "../shared/AdapterError.ts"
import * as Backups from "./Backups.ts"
import * as RegularFile from "./RegularFile.ts"
import * as Root from "./Root.ts"

/** The payload of `write.undone`. */
export interface Undone {
  readonly action: string
  readonly path: string
  /** Null if the write had created the file, which is now removed. */
  readonly restored_sha256: string | null
}

const UNDONE = "write.undone"

/**
 * Restores what a write replaced, given its action's id or a prefix of that. It is the operator's act, not a tool:
 * it needs no approval, and is recorded in the write's session.
 */
export const undo = Effect.fn("Filesystem.undo")(function* (id: string) {
  const home = yield* Home
  const ledger = yield* Ledger
  const store = yield* Store
  const [earlier] = yield* ledger.about(id, [UNDONE])
  if (earlier !== undefined) {
    return yield* new AdapterRefused({ tool: "undo", problem: `write ${id} was already undone at ${earlier.at}` })
  }

  const { backup, discard } = yield* Backups.find(home, id)
  const root: Root.Root = { tool: "undo", path: backup.root, state: home.path, writes: true }
  const slot = { root, folder: yield* Root.openParent(root, backup.path), location: backup.path }
  const current = yield* RegularFile.read(slot, 0)
  if (current?.sha256 !== backup.written_sha256) {
    const remedy = "undo any later write to it first"
    return yield* Root.refuse(root, `${backup.path} has changed since that write, and is left as it is; ${remedy}`)
  }

  const previous = backup.previous_base64 === null ? undefined : Buffer.from(backup.previous_base64, "base64")
  const drafted = previous && (yield* RegularFile.draft(slot, previous, current.stats))
  const undone: Undone = {
    action: backup.action,
    path: backup.path,
    restored_sha256: previous ? sha256(previous) : null,
  }
  const author = { id: backup.session, project: backup.project, actor: "operator" }
  const record = ledger.append(author, { type: UNDONE, subject: backup.action, payload: undone })
  yield* store
    .write(Effect.zipRight(record, RegularFile.swap(slot, current.stats, drafted)), { durable: true })
    .pipe(Effect.zipRight(discard), Effect.uninterruptible)
  yield* Root.removeFolders(root, backup.made_folders)
  return undone
}, Effect.scoped)
