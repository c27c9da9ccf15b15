import { createCipheriv, createDecipheriv, scryptSync } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { NotAuthorized } from "../shared/Errors.ts"
import { randomHex } from "../shared/Hash.ts"
import * as Signature from "../shared/Signature.ts"

/** AES-256-GCM under a key that scrypt derives, with N = 2^cost, r = 8 and p = 1. */
const Sealed = Schema.Struct({
  cipher: Schema.Literal("scrypt-aes-256-gcm"),
  cost: Schema.Int.pipe(Schema.between(14, 20)),
  salt: Schema.String,
  nonce: Schema.String,
  ciphertext: Schema.String,
  tag: Schema.String,
})
type Sealed = typeof Sealed.Type

/** An approver's key as it is kept on disk. */
export const KeyFile = Schema.Struct({
  name: Schema.String,
  key: Signature.PublicKey,
  private_key: Schema.Union(Sealed, Schema.String),
})
export type KeyFile = typeof KeyFile.Type

export const KeyName = Schema.String.pipe(
  Schema.pattern(/^\w[\w.@-]{0,63}$/, { message: () => "a key's name is up to 64 letters, digits and . _ @ -" }),
)

const COST = 17

const derive = (passphrase: Redacted.Redacted, { salt, cost }: Pick<Sealed, "salt" | "cost">): Buffer =>
  scryptSync(Redacted.value(passphrase).normalize("NFKC"), salt, 32, { N: 2 ** cost, maxmem: 2 ** (cost + 11) })

export const seal = Effect.fnUntraced(function* (
  name: string,
  privateKey: Redacted.Redacted,
  passphrase: Redacted.Redacted | undefined,
): Effect.fn.Return<KeyFile> {
  const identity = { name, key: Signature.signer(privateKey).key }
  if (passphrase === undefined) return { ...identity, private_key: Redacted.value(privateKey) }
  const recipe = {
    cipher: "scrypt-aes-256-gcm" as const,
    cost: COST,
    salt: yield* randomHex(16),
    nonce: yield* randomHex(12),
  }
  const cipher = createCipheriv("aes-256-gcm", derive(passphrase, recipe), Buffer.from(recipe.nonce, "hex"))
  const ciphertext = cipher.update(Redacted.value(privateKey), "hex", "hex") + cipher.final("hex")
  return { ...identity, private_key: { ...recipe, ciphertext, tag: cipher.getAuthTag().toString("hex") } }
})

/** `passphrase` is run only if the key has one. */
export const unlock = <E, R>(
  { name, private_key: sealed }: KeyFile,
  passphrase: Effect.Effect<Redacted.Redacted, E, R>,
): Effect.Effect<Signature.Signer, E | NotAuthorized, R> =>
  typeof sealed === "string"
    ? Effect.try({
        try: () => Signature.signer(Redacted.make(sealed)),
        catch: () => new NotAuthorized({ problem: `The key ${name} is damaged` }),
      })
    : Effect.flatMap(passphrase, (given) =>
        Effect.try({
          try: () => {
            const nonce = Buffer.from(sealed.nonce, "hex")
            const decipher = createDecipheriv("aes-256-gcm", derive(given, sealed), nonce, { authTagLength: 16 })
            decipher.setAuthTag(Buffer.from(sealed.tag, "hex"))
            return Signature.signer(
              Redacted.make(decipher.update(sealed.ciphertext, "hex", "hex") + decipher.final("hex")),
            )
          },
          catch: () => new NotAuthorized({ problem: `Wrong passphrase for the key ${name}` }),
        }),
      )

/** Where a key is kept, within the state folder. */
export const fileName = (name: string): string => `keys/${name}.json`
