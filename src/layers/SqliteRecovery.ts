/** Replaces a corrupt SQLite database with one that holds what could be read of it. The old files are kept. */

import { copyFileSync, existsSync, linkSync, mkdirSync, renameSync, rmSync } from "node:fs"
import * as path from "node:path"
import Database from "better-sqlite3"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { codeOf, messageOf, StoreError } from "../domain/shared/Errors.ts"
import * as Time from "../domain/shared/Time.ts"
import { DISK_FULL, Home } from "../services/ledger/Home.ts"
import { DATABASE, isCorruption, layerAt } from "./SqliteFile.ts"

/** It is the payload of `log.recovered`. */
export interface Recovery {
  /** What SQLite said of the old database. */
  readonly problem: string
  /** A state folder of its own, with the old database and its checkpoint. */
  readonly set_aside: string
  /** Whether every row could be read. Otherwise the ledger starts anew. */
  readonly kept_ledger: boolean
  /** Those of `STRICTER` that could not be read to the end. */
  readonly unreadable: ReadonlyArray<string>
}

/** A new ledger takes these over, because forgetting them would loosen the gate. */
const STRICTER = [
  "settings",
  "standing_usage",
  "tool_pins",
  "known_tools",
  "payment_attempts",
  "calibration_flags",
  "secret_fingerprints",
]

const KEY = "ledger/sqlite.key.json"
const CHECKPOINT = "ledger/sqlite.checkpoint.json"

const using = <A>(file: string, readonly: boolean, use: (database: Database.Database) => A): A => {
  const database = new Database(file, { readonly })
  try {
    return use(database)
  } finally {
    database.close()
  }
}

const problemIn = (database: Database.Database): string | undefined => {
  try {
    const verdict = String(database.pragma("integrity_check(1)", { simple: true }))
    return verdict === "ok" ? undefined : verdict.replaceAll("\n", " ")
  } catch (error) {
    if (isCorruption(error)) return messageOf(error)
    throw error
  }
}

/** Copies rows until the first that cannot be read, and says whether that was all of them. */
const copyTable = (from: Database.Database, to: Database.Database, table: string): boolean => {
  try {
    const select = from.prepare<[], Array<unknown>>(`SELECT * FROM "${table}" NOT INDEXED`).raw().safeIntegers()
    const insert = to.prepare(`INSERT OR REPLACE INTO "${table}" VALUES (${select.columns().map(() => "?")})`)
    for (const row of select.iterate()) insert.run(row)
    return true
  } catch (error) {
    // Damage can also show as a table that is missing, or as a row that lacks a value.
    if (isCorruption(error) || /^SQLITE_(?:ERROR|CONSTRAINT|MISMATCH)/.test(codeOf(error))) return false
    throw error
  }
}

const salvage = (from: Database.Database, to: Database.Database): Pick<Recovery, "kept_ledger" | "unreadable"> => {
  // The text indexes keep no text, so they are copied through the tables behind them, which SQLite otherwise guards.
  to.unsafeMode(true)
  const tables = to
    .prepare<[], string>("SELECT name FROM sqlite_schema WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'")
    .pluck()
    .all()
  to.exec("BEGIN")
  const kept_ledger = tables.every((table) => copyTable(from, to, table)) && problemIn(to) === undefined
  if (!kept_ledger) to.exec("ROLLBACK; BEGIN")
  const unreadable = kept_ledger ? [] : STRICTER.filter((table) => !copyTable(from, to, table))
  to.exec("COMMIT")
  return { kept_ledger, unreadable }
}

const setAside = (home: string, folder: string, stamp: string, keepsLedger: boolean): void => {
  const [here, there] = [(name: string) => path.join(home, name), (name: string) => path.join(folder, name)]
  const present = (...names: ReadonlyArray<string>) => names.filter((name) => existsSync(here(name)))
  mkdirSync(there("ledger"), { recursive: true, mode: 0o700 })
  // A link and not a move, so that no other process finds the database missing and starts an empty one.
  linkSync(here(DATABASE), there(DATABASE))
  for (const name of present(KEY, CHECKPOINT)) copyFileSync(here(name), there(name))
  for (const name of present(`${DATABASE}-wal`, `${DATABASE}-shm`)) renameSync(here(name), there(name))
  if (keepsLedger) return
  // Earlier exports are still checked against the old key.
  for (const name of present(KEY)) renameSync(here(name), here(`ledger/sqlite-${stamp}.key.json`))
  rmSync(here(CHECKPOINT), { force: true })
}

/** Gives nothing, and changes nothing, unless the database is corrupt. */
export const recover: Effect.Effect<Recovery | undefined, StoreError, Home> = Effect.gen(function* () {
  const home = (yield* Home).path
  const location = path.join(home, DATABASE)
  const attempt = <A>(run: () => A): Effect.Effect<A, StoreError> =>
    Effect.try({
      try: run,
      catch: (cause) => {
        const isFull = ["SQLITE_FULL", "ENOSPC"].includes(codeOf(cause))
        const problem = isFull ? `${DISK_FULL}. Free enough space for a copy of it, and try again` : messageOf(cause)
        return new StoreError({ location, problem })
      },
    })

  const problem = existsSync(location) ? yield* attempt(() => using(location, true, problemIn)) : undefined
  if (problem === undefined) return undefined
  const stamp = (yield* Time.now).replaceAll(":", "-")
  const draft = `${location}.${stamp}.tmp`
  const set_aside = path.join(home, "corrupt", stamp)
  yield* Effect.addFinalizer(() => Effect.ignore(attempt(() => rmSync(draft, { force: true }))))
  yield* Effect.scoped(Layer.build(layerAt(draft)))
  return yield* attempt(() => {
    const saved = using(location, true, (from) => using(draft, false, (to) => salvage(from, to)))
    setAside(home, set_aside, stamp, saved.kept_ledger)
    renameSync(draft, location)
    return { problem, set_aside, ...saved }
  })
}).pipe(Effect.scoped)
