import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type { Reason } from "../../domain/policy/Ruling.ts"
import { Fingerprint, fingerprintOf, scanner } from "../../domain/provenance/Fingerprints.ts"
import { documentsOf, type Passage, passagesOf } from "../../domain/provenance/Result.ts"
import { piecesOf } from "../../domain/provenance/SecretValues.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { type Json, leaves } from "../../domain/shared/Json.ts"
import { rememberingLast } from "../../domain/shared/Memo.ts"
import { rows } from "../ledger/Rows.ts"
import { Secrets } from "../ledger/Secrets.ts"
import { Store } from "../ledger/Store.ts"

export interface Flow {
  readonly reasons: ReadonlyArray<Reason>
  /** The stretches of text that hold a secret, to be masked before anything is stored. */
  readonly spans: ReadonlyArray<Redacted.Redacted>
  /** A secret read that may have run, and whose result is not on record. */
  readonly unrecorded?: string | undefined
}

/** The source of a secret that the user pasted. */
export const PROMPT = "the user's prompt"

/** Follows values that a session read from secret sources, by their fingerprints alone. */
export class SecretFlow extends Context.Tag("effect-lodestar/SecretFlow")<
  SecretFlow,
  {
    readonly learn: (session: string, source: string, secrets: ReadonlyArray<string>) => Effect.Effect<void, StoreError>
    /** Notes that an action may read a secret. `find` reports it until it is settled. */
    readonly expect: (session: string, action: string, source: string) => Effect.Effect<void, StoreError>
    readonly settle: (session: string, action: string) => Effect.Effect<void, StoreError>
    /**
     * `encoded` also looks under two layers of base64, hex and URL encoding. Run the effect once before the store is
     * locked, and again under the lock: it searches the value a second time only if the session's secrets have changed.
     */
    readonly find: (
      session: string,
      value: Json,
      options: { readonly encoded: boolean },
    ) => Effect.Effect<Flow, StoreError>
  }
>() {}

const Known = Schema.Struct({ ...Fingerprint.fields, source: Schema.parseJson(Schema.String) })
type Known = typeof Known.Type
const knownRows = rows(Known)
const areSame = Arr.getEquivalence<Known>((left, right) => left.digest === right.digest && left.source === right.source)

const ENCODING_DEPTH = 2

/** An expected read is kept as a fingerprint of no length, which no text matches. */
const expected = (action: string): Fingerprint => ({ anchor: 0, length: 0, digest: `action ${action}` })

/** Its text, also that of any JSON inside it, where a quote or a backslash is spelt otherwise; and its keys. */
const everyText = (value: Json): Array<Passage> => [
  ...passagesOf(value).flatMap((passage) => [
    passage,
    ...(passage.text.includes("\\") ? passagesOf(documentsOf(passage.text), passage.field) : []),
  ]),
  { field: "", text: [...new Set(leaves(value).flatMap(({ path }) => path))].join(" ") },
]

const make = Effect.gen(function* () {
  const { sql, read, write } = yield* Store
  const { digest } = yield* Secrets

  const learn: SecretFlow["Type"]["learn"] = (session, source, secrets) => {
    if (secrets.length === 0) return Effect.void
    const values = secrets.flatMap((secret) => [secret, ...piecesOf(secret)])
    const known = Array.from(new Set(values), (value) => ({
      session,
      ...fingerprintOf(value, digest),
      source: JSON.stringify(source),
    }))
    const insert = Effect.forEach(
      Arr.chunksOf(known, 200),
      (batch) => sql`INSERT INTO secret_fingerprints ${sql.insert(batch)} ON CONFLICT DO NOTHING`,
      { discard: true },
    )
    // Synced to disk, since an agent that outlives a crash of the database still has the secret.
    return write(insert, { lock: session, durable: true })
  }

  const search = (known: ReadonlyArray<Known>, value: Json, encoded: boolean): Flow => {
    if (known.length === 0) return { reasons: [], spans: [] }
    const scan = scanner(known, digest)
    const depth = encoded ? ENCODING_DEPTH : 0
    const messages = new Set<string>()
    const spans = new Set<string>()
    for (const { field, text } of everyText(value)) {
      const matches = scan(text, depth)
      const inPlain = new Set(matches.filter(({ plain }) => plain !== undefined).map(({ fingerprint }) => fingerprint))
      for (const { fingerprint, plain } of matches) {
        if (plain !== undefined) spans.add(plain).add(JSON.stringify(plain).slice(1, -1))
        const origin = fingerprint.source === PROMPT ? `from ${PROMPT}` : `read by ${fingerprint.source}`
        messages.add(
          `${field || "an argument"} carries a secret ${origin}${inPlain.has(fingerprint) ? "" : ", encoded"}`,
        )
      }
      if (matches.every(({ plain }) => plain !== undefined)) continue
      // Masks the encoded words, or all the rest of the text where the encoding runs across several.
      const words = [...new Set(text.split(/\s+/))].filter((word) =>
        scan(word, depth).some(({ plain }) => plain === undefined),
      )
      const rest = [...words, ...spans].reduce((left, word) => left.replaceAll(word, " "), text)
      for (const span of scan(rest, depth).length > 0 ? [text] : words) spans.add(span)
    }
    return {
      reasons: Array.from(messages, (message): Reason => ({ source: "secret_flow", verdict: "hold", message })),
      spans: Array.from(spans, (span) => Redacted.make(span)),
    }
  }

  const find: SecretFlow["Type"]["find"] = (session, value, { encoded }) => {
    const searchFor = rememberingLast(areSame, (known) => search(known, value, encoded))
    const stored = sql`SELECT anchor, length, digest, source FROM secret_fingerprints WHERE session = ${session} ORDER BY digest`
    return Effect.map(read(knownRows(stored)), (all) => {
      const [known, open] = Arr.partition(all, ({ length }) => length === 0)
      return { ...searchFor(known), unrecorded: open[0]?.source }
    })
  }

  return SecretFlow.of({
    learn,
    expect: (session, action, source) => {
      const row = { session, ...expected(action), source: JSON.stringify(source) }
      const insert = sql`INSERT INTO secret_fingerprints ${sql.insert(row)} ON CONFLICT DO NOTHING`
      return write(Effect.asVoid(insert), { lock: session, durable: true })
    },
    settle: (session, action) => {
      const remove = sql`DELETE FROM secret_fingerprints WHERE session = ${session} AND digest = ${expected(action).digest}`
      return write(Effect.asVoid(remove), { lock: session })
    },
    find,
  })
})

export const layer: Layer.Layer<SecretFlow, never, Store | Secrets> = Layer.effect(SecretFlow, make)
