import { expect, it } from "@effect/vitest"
import { ED25519_TORSION_SUBGROUP, ed25519 } from "@noble/curves/ed25519.js"
import { Redacted } from "effect"
import { Signature } from "effect-lodestar"

const bytes = (hex) => Buffer.from(hex, "hex")

it("keys and signatures are those of an independent Ed25519", () => {
  const secret = "9d".repeat(32)
  const { key, sign } = Signature.signer(Redacted.make(secret))
  const theirs = Buffer.from(ed25519.sign(Buffer.from('lodestar/answer/1\n{"a":1}'), bytes(secret))).toString("hex")
  expect(key).toBe(Buffer.from(ed25519.getPublicKey(bytes(secret))).toString("hex"))
  expect(sign("answer", { a: 1 })).toBe(theirs)
  expect(Signature.verify(key, "answer", { a: 1 }, theirs)).toBe(true)
  expect(Signature.verify(key, "policy", { a: 1 }, theirs)).toBe(false)
})

const otherSpellings = ["ed", "ee"].map((low) => `${low}${"ff".repeat(30)}7f`)
const withOtherSign = (key) =>
  key.slice(0, 62) + (Number.parseInt(key.slice(62), 16) ^ 0x80).toString(16).padStart(2, "0")

it.each([...ED25519_TORSION_SUBGROUP, ...otherSpellings].flatMap((key) => [key, withOtherSign(key)]))(
  "the small-order key %s verifies nothing",
  (key) => {
    const forged = `01${"00".repeat(63)}`
    expect(Array.from({ length: 64 }, (_, n) => Signature.verify(key, "answer", n, forged))).not.toContain(true)
  },
)
