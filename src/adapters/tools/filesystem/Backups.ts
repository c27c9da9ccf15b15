import * as fs from "node:fs/promises"
import * as path from "node:path"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { NotFound, type StoreError } from "../../../domain/shared/Errors.ts"
import { byPrefix } from "../../../domain/shared/Ids.ts"
import type { Home } from "../../../services/ledger/Home.ts"

/**
 * What it takes to undo one write. The bytes are unmasked, so they stay in the state folder and never reach a
 * database that other machines share.
 */
export const Backup = Schema.Struct({
  action: Schema.String,
  session: Schema.String,
  project: Schema.String,
  at: Schema.String,
  root: Schema.String,
  path: Schema.String,
  written_sha256: Schema.String,
  /** Null if the write created the file. */
  previous_base64: Schema.NullOr(Schema.String),
  made_folders: Schema.Array(Schema.String),
})
export type Backup = typeof Backup.Type

/** A backup as its file name tells of it, so that listing and expiring read no contents. */
interface Entry {
  readonly id: string
  readonly name: string
  readonly expiresMillis: number
}

type State = Home["Type"]

const FOLDER = "undo"

const entries = (home: State): Effect.Effect<ReadonlyArray<Entry>, StoreError> =>
  Effect.map(home.list(FOLDER), (names) =>
    names.flatMap((name) => {
      const [, expires, id] = /^\d+-(\d+)-(\w+)\.json$/.exec(path.basename(name)) ?? []
      return id === undefined ? [] : [{ id, name, expiresMillis: Number(expires) }]
    }),
  )

const remove = (home: State, name: string): Effect.Effect<void> =>
  Effect.ignoreLogged(Effect.tryPromise(() => fs.rm(path.join(home.path, name), { force: true })))

/** Gives an effect that discards the backup again. */
export const keep = (
  home: State,
  backup: Backup,
  forMillis: number,
): Effect.Effect<Effect.Effect<void>, StoreError> => {
  const at = Date.parse(backup.at)
  const name = `${FOLDER}/${at}-${Math.round(at + forMillis)}-${backup.action}.json`
  return Effect.as(home.write(name, backup), remove(home, name))
}

export const expire = Effect.fnUntraced(function* (home: State) {
  const now = yield* Clock.currentTimeMillis
  for (const { name, expiresMillis } of yield* entries(home)) if (expiresMillis <= now) yield* remove(home, name)
})

export const find = Effect.fnUntraced(function* (home: State, id: string) {
  const kind = "write that can be undone with the id"
  const { name } = yield* byPrefix(kind, id, yield* entries(home))
  const backup = yield* home.read(name, Backup)
  if (Option.isNone(backup)) return yield* new NotFound({ kind, id })
  return { backup: backup.value, discard: remove(home, name) }
})

export interface Summary extends Pick<Backup, "session" | "at" | "path"> {
  readonly id: string
  readonly created: boolean
}

/** The newest comes last. */
export const latest = (home: State, limit: number): Effect.Effect<ReadonlyArray<Summary>, StoreError> =>
  Effect.flatMap(entries(home), (all) =>
    Effect.forEach(all.slice(-limit), ({ id, name }) =>
      Effect.map(
        home.read(name, Backup),
        Option.map(({ session, at, path, previous_base64 }) => ({
          id,
          session,
          at,
          path,
          created: previous_base64 === null,
        })),
      ),
    ),
  ).pipe(Effect.map((found) => found.flatMap(Option.toArray)))
