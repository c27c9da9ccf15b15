import { schnorr, secp256k1 } from "@noble/curves/secp256k1.js"
import { bech32 } from "@scure/base"
import * as Either from "effect/Either"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { NostrKind } from "../../../domain/policy/settings/Remote.ts"
import { sha256 } from "../../../domain/shared/Hash.ts"

const Hex = (digits: number) =>
  Schema.String.pipe(
    Schema.pattern(new RegExp(`^[0-9a-f]{${digits}}$`), { message: () => `expected ${digits} lower-case hex digits` }),
  )
export const Hex32 = Hex(64)

/** NIP-01. */
export const Event = Schema.Struct({
  id: Hex32,
  pubkey: Hex32,
  created_at: Schema.NonNegativeInt,
  kind: NostrKind,
  tags: Schema.Array(Schema.Array(Schema.String)),
  content: Schema.String,
  sig: Hex(128),
})
export type Event = typeof Event.Type
export type Draft = Omit<Event, "id" | "pubkey" | "sig">

export interface Filter {
  readonly ids?: ReadonlyArray<string> | undefined
  readonly authors?: ReadonlyArray<string> | undefined
  readonly kinds?: ReadonlyArray<number> | undefined
  /** By the tag's letter, without the `#` that it has on the wire. */
  readonly tags?: Readonly<Record<string, ReadonlyArray<string>>> | undefined
  readonly since?: number | undefined
  readonly until?: number | undefined
  readonly limit?: number | undefined
}

const bytes = (hex: string): Buffer => Buffer.from(hex, "hex")
const hex = (data: Uint8Array): string => Buffer.from(data).toString("hex")

const idOf = (pubkey: string, { created_at, kind, tags, content }: Draft): string =>
  sha256(JSON.stringify([0, pubkey, created_at, kind, tags, content]))

/** BIP-340, in hex. `auxiliary` is 32 fresh random bytes. */
export const signDigest = (key: Redacted.Redacted, digest: string, auxiliary: string): string =>
  hex(schnorr.sign(bytes(digest), bytes(Redacted.value(key)), bytes(auxiliary)))

export const verifyDigest = (pubkey: string, digest: string, signature: string): boolean =>
  schnorr.verify(bytes(signature), bytes(digest), bytes(pubkey))

export const publicKey = (key: Redacted.Redacted): string => hex(schnorr.getPublicKey(bytes(Redacted.value(key))))

export const sign = (key: Redacted.Redacted, draft: Draft, auxiliary: string): Event => {
  const pubkey = publicKey(key)
  const id = idOf(pubkey, draft)
  return { ...draft, id, pubkey, sig: signDigest(key, id, auxiliary) }
}

/** The id is computed anew: a true signature beside altered content is a forgery. */
export const isAuthentic = (event: Event): boolean =>
  event.id === idOf(event.pubkey, event) && verifyDigest(event.pubkey, event.id, event.sig)

export const matches = (filter: Filter, event: Event): boolean =>
  (filter.ids?.includes(event.id) ?? true) &&
  (filter.authors?.includes(event.pubkey) ?? true) &&
  (filter.kinds?.includes(event.kind) ?? true) &&
  event.created_at >= (filter.since ?? 0) &&
  event.created_at <= (filter.until ?? Number.POSITIVE_INFINITY) &&
  Object.entries(filter.tags ?? {}).every(([letter, values]) =>
    event.tags.some(([name, value = ""]) => name === letter && values.includes(value)),
  )

/** NIP-19. */
const fromNsec = (nsec: string): string | undefined => {
  const decoded = Either.getOrUndefined(Either.try(() => bech32.decodeToBytes(nsec)))
  return decoded?.prefix === "nsec" ? hex(decoded.bytes) : undefined
}

/** A secret key as hex, from hex or from `nsec1…`. */
export const parseKey = (given: Redacted.Redacted): Redacted.Redacted | undefined => {
  const text = Redacted.value(given).trim().toLowerCase()
  const key = text.startsWith("nsec1") ? fromNsec(text) : text
  return Schema.is(Hex32)(key) && secp256k1.utils.isValidSecretKey(bytes(key)) ? Redacted.make(key) : undefined
}
