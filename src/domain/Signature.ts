import { ed25519 } from "@noble/curves/ed25519.js"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { randomHex } from "./Hash.ts"
import { canonical } from "./Json.ts"

export const PublicKey = Schema.String.pipe(
  Schema.pattern(/^[0-9a-f]{64}$/, { message: () => "a public key is 64 hexadecimal digits" }),
)

/** Part of every signed message, so that a signature made for one purpose is worthless for another. */
export type Purpose =
  "answer" | "approver" | "checkpoint" | "policy" | "standing-grant" | "memory" | "pack" | "tools" | "tombstone"

export interface Signer {
  readonly key: string
  readonly sign: (purpose: Purpose, statement: unknown) => string
}

const bytes = (hex: string): Uint8Array => Buffer.from(hex, "hex")
const hex = (data: Uint8Array): string => Buffer.from(data).toString("hex")
const message = (purpose: Purpose, statement: unknown): Uint8Array =>
  Buffer.from(`lodestar/${purpose}/1\n${canonical(statement)}`)

export const newPrivateKey: Effect.Effect<Redacted.Redacted> = Effect.map(randomHex(32), Redacted.make)

export const signer = (privateKey: Redacted.Redacted): Signer => ({
  key: hex(ed25519.getPublicKey(bytes(Redacted.value(privateKey)))),
  sign: (purpose, statement) => hex(ed25519.sign(message(purpose, statement), bytes(Redacted.value(privateKey)))),
})

export const newSigner: Effect.Effect<Signer> = Effect.map(newPrivateKey, signer)

/** Strict RFC 8032 verification: the default, ZIP 215, accepts small-order keys that verify any message. */
export const verify = (key: string, purpose: Purpose, statement: unknown, signature: string): boolean =>
  Schema.is(PublicKey)(key) &&
  /^[0-9a-f]{128}$/.test(signature) &&
  ed25519.verify(bytes(signature), message(purpose, statement), bytes(key), { zip215: false })
