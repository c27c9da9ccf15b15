import * as Schema from "effect/Schema"
import { sha256 } from "../../../domain/shared/Hash.ts"
import * as Signature from "../../../domain/shared/Signature.ts"

export const SIGNATURE_FILE = "lodestar.probe-pack.sig.json"

/** A pack's files, by their paths from its root. The manifest is among them. */
export type Contents = ReadonlyMap<string, Uint8Array>

const Digest = Schema.Struct({ file: Schema.String, sha256: Schema.String })

/** An author's signature over the digest of each of a pack's files. */
export const PackSignature = Schema.Struct({
  key: Signature.PublicKey,
  files: Schema.Array(Digest),
  signature: Schema.String,
})
export type PackSignature = typeof PackSignature.Type

/** What tools add to a folder, or drop when they publish it. It is not signed, and a signed pack runs without it. */
export const isLeftOut = (name: string): boolean =>
  name.startsWith(".") || name.endsWith(".tgz") || ["node_modules", "package-lock.json", SIGNATURE_FILE].includes(name)

export const sign = (signer: Signature.Signer, contents: Contents): PackSignature => {
  const files = Array.from(contents, ([file, bytes]) => ({ file, sha256: sha256(bytes) }))
  return { key: signer.key, files, signature: signer.sign("pack", { files }) }
}

/** Why these are not the files that `author` signed, if they are not. */
export const flaw = (
  { key, files, signature }: PackSignature,
  author: string,
  contents: Contents,
): string | undefined => {
  if (key !== author)
    return `it is signed by the key ${key.slice(0, 16)}, but its pinned author is ${author.slice(0, 16)}`
  if (!Signature.verify(author, "pack", { files }, signature)) return "its signature does not verify"
  const signed = new Map(files.map((it) => [it.file, it.sha256]))
  for (const [file, bytes] of contents) {
    if (!signed.has(file)) return `${file} was added after it was signed`
    if (signed.get(file) !== sha256(bytes)) return `${file} was changed after it was signed`
  }
  const gone = files.find(({ file }) => !contents.has(file))
  return gone && `${gone.file} was removed after it was signed`
}
