import { createHash, createHmac, randomBytes } from "node:crypto"
import * as Effect from "effect/Effect"
import { canonical } from "./Json.ts"

export const sha256 = (data: string | Uint8Array): string => createHash("sha256").update(data).digest("hex")

/** SHA-256 of a value's canonical JSON. */
export const digest = (value: unknown): string => sha256(canonical(value))

/** A digest that only a holder of the key can test a guess against. */
export const keyedDigest = (key: string, text: string): string => createHmac("sha256", key).update(text).digest("hex")

/** Ids and salts must be unguessable, so they do not come from the seedable `Random` service. */
export const randomHex = (bytes: number): Effect.Effect<string> => Effect.sync(() => randomBytes(bytes).toString("hex"))

export const newId: Effect.Effect<string> = randomHex(10)
