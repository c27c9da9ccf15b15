import { createHmac, hash, randomBytes, timingSafeEqual } from "node:crypto"
import * as Effect from "effect/Effect"
import { canonical } from "./Json.ts"

export const sha256 = (data: string | Uint8Array): string => hash("sha256", data)

/** SHA-256 of a value's canonical JSON. */
export const digest = (value: unknown): string => sha256(canonical(value))

/** Its first 128 bits, for the key of an index. */
export const shortDigest = (value: unknown): string => digest(value).slice(0, 32)

/** A digest that only a holder of the key can test a guess against. */
export const keyedDigest = (key: string, text: string): string => createHmac("sha256", key).update(text).digest("hex")

/** Takes the same time wherever the two differ. */
export const isSameSecret = (left: string, right: string): boolean =>
  timingSafeEqual(Buffer.from(sha256(left)), Buffer.from(sha256(right)))

// Asking the system for a few bytes costs as much as asking for many, and a call needs about twenty ids and salts.
// Keys are longer, and never wait here.
let unusedHex = ""

/** Ids and salts must be unguessable, so they do not come from the seedable `Random` service. */
export const randomHex = (bytes: number): Effect.Effect<string> =>
  Effect.sync(() => {
    if (bytes > 16) return randomBytes(bytes).toString("hex")
    if (unusedHex.length < 2 * bytes) unusedHex = randomBytes(1024).toString("hex")
    const taken = unusedHex.slice(0, 2 * bytes)
    unusedHex = unusedHex.slice(2 * bytes)
    return taken
  })

export const newId: Effect.Effect<string> = randomHex(10)
