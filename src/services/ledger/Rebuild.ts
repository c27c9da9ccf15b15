import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { Author } from "../../domain/kernel/Session.ts"
import { NOTHING_SIGNED } from "../../domain/ledger/Checkpoint.ts"
import { Checkpoints } from "./Checkpoints.ts"
import { Ledger } from "./Ledger.ts"
import * as Verifier from "./Verifier.ts"

/**
 * Rewrites each row that the ledger contradicts, and gives their number by table. It refuses a broken chain. Each
 * repair is recorded as `log.rebuilt`, so that mending a table does not hide that it was edited.
 */
export const rebuildTables = Effect.fnUntraced(function* (author: Author) {
  const ledger = yield* Ledger
  const verifier = yield* Verifier.make
  const checkpoint = Option.getOrElse(yield* (yield* Checkpoints).latest, () => NOTHING_SIGNED)
  const restored: Record<string, number> = {}
  yield* verifier.rebuild(checkpoint, (table, mended) =>
    Effect.map(ledger.append(author, { type: "log.rebuilt", payload: { table, rows: mended } }), () => {
      restored[table] = (restored[table] ?? 0) + mended.length
    }),
  )
  return restored
})
