import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import type { Key } from "../../domain/provenance/Values.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { rows } from "../ledger/Rows.ts"
import { Secrets } from "../ledger/Secrets.ts"
import { Store } from "../ledger/Store.ts"

/**
 * - `user`: in a prompt. `text`: in a result. `record`: a system-filled field. `link`: a trusted author's link.
 * - `sender`: the address of an untrusted author. `held`: a target that was held for want of a voucher.
 * - `written`: put somewhere by an agent while nobody vouched for it. This alone outlives the session.
 * - `created`: a file that the session made. `moved`: a place that it moved a file to.
 */
export const Role = Schema.Literal("user", "text", "record", "link", "sender", "held", "written", "created", "moved")
export type Role = typeof Role.Type

/** The ids of the prompts, observations or actions in which a value first and last had a role. */
export interface Seen {
  readonly first: string
  readonly latest: string
}

export type Found = (key: Key, role: Role) => Seen | undefined

/** The index behind provenance. It holds keyed digests of values, never the values. */
export class ValueIndex extends Context.Tag("effect-lodestar/Sightings")<
  ValueIndex,
  {
    readonly add: (
      session: string,
      role: Role,
      source: string,
      keys: ReadonlyArray<Key>,
    ) => Effect.Effect<void, StoreError>
    /** One index probe for each key, however much the session has read. */
    readonly find: (session: string, keys: ReadonlyArray<Key>) => Effect.Effect<Found, StoreError>
  }
>() {}

const EVERY_SESSION = ""
const BATCH = 200

const indexRows = rows(
  Schema.Struct({ digest: Schema.String, role: Role, first: Schema.String, latest: Schema.String }),
)

export const digestFor = (secrets: Secrets["Type"], key: Key): string => secrets.digest(key).slice(0, 32)

const make = Effect.gen(function* () {
  const { sql, read, write } = yield* Store
  const secrets = yield* Secrets
  const digestOf = (key: Key): string => digestFor(secrets, key)

  const add: ValueIndex["Type"]["add"] = (session, role, source, keys) => {
    if (keys.length === 0) return Effect.void
    const scope = role === "written" ? EVERY_SESSION : session
    // In order, so that neighbours share a page, and two sessions that write the same values cannot deadlock.
    const digests = Array.from(new Set(keys), digestOf).sort()
    const insert = (batch: ReadonlyArray<string>) => sql`
      INSERT INTO sightings ${sql.insert(batch.map((digest) => ({ scope, digest, role, first: source, latest: source })))}
      ON CONFLICT (scope, digest, role) DO UPDATE SET latest = excluded.latest`
    return write(Effect.forEach(Arr.chunksOf(digests, BATCH), insert, { discard: true }), { lock: session })
  }

  const find = Effect.fnUntraced(function* (session: string, keys: ReadonlyArray<Key>) {
    const digests = new Map(Array.from(new Set(keys), (key) => [key, digestOf(key)]))
    const found = new Map<string, Seen>()
    for (const batch of Arr.chunksOf([...digests.values()], BATCH)) {
      const matching = yield* indexRows(sql`
        SELECT digest, role, first, latest FROM sightings
        WHERE ${sql.in("scope", [session, EVERY_SESSION])} AND ${sql.in("digest", batch)}`)
      for (const row of matching) found.set(`${row.digest} ${row.role}`, row)
    }
    return (key: Key, role: Role) => found.get(`${digests.get(key)} ${role}`)
  })

  return ValueIndex.of({ add, find: (...args) => read(find(...args)) })
})

export const layer: Layer.Layer<ValueIndex, never, Store | Secrets> = Layer.effect(ValueIndex, make)
