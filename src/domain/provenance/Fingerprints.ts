import * as Schema from "effect/Schema"
import { SHORTEST_SECRET } from "./SecretValues.ts"

/** Enough to find a secret anywhere inside a text, without keeping it. */
export const Fingerprint = Schema.Struct({
  /** 16 bits from its first bytes. It only says where a digest is worth computing. */
  anchor: Schema.Int,
  length: Schema.Int,
  digest: Schema.String,
})
export type Fingerprint = typeof Fingerprint.Type

type Digest = (text: string) => string

const anchorAt = (bytes: Buffer, start: number): number => {
  let hash = 0
  for (let offset = 0; offset < SHORTEST_SECRET; offset++)
    hash = Math.imul(hash ^ (bytes[start + offset] ?? 0), 0x01000193)
  return hash >>> 16
}

export const fingerprintOf = (secret: string, digest: Digest): Fingerprint => {
  const bytes = Buffer.from(secret)
  return { anchor: anchorAt(bytes, 0), length: bytes.length, digest: digest(bytes.toString("latin1")) }
}

const decodeRuns = (text: string, run: RegExp, encoding: "base64" | "hex", alignments: number): Array<Buffer> => {
  const runs = text.match(run) ?? []
  // The encoded part may start anywhere in a run, as it does in the path of a URL.
  return Array.from({ length: runs.length === 0 ? 0 : alignments }, (_, skip) =>
    Buffer.concat(runs.map((it) => Buffer.from(it.slice(skip), encoding))),
  )
}

const percentDecoded = (text: string): Buffer =>
  Buffer.from(
    text.replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16))),
    "latin1",
  )

const decodings = (bytes: Buffer): Array<Buffer> => {
  const text = bytes.toString("latin1")
  return [
    ...(text.includes("%") ? [percentDecoded(text)] : []),
    ...(text.includes("+") ? [percentDecoded(text.replaceAll("+", " "))] : []),
    ...decodeRuns(text.replace(/\\n|\s/g, ""), /[\w+/-]{8,}/g, "base64", 4),
    ...decodeRuns(text.replace(/\\x|0x|[\s:,.-]/g, ""), /[0-9a-f]{12,}/gi, "hex", 2),
  ]
}

export interface Match<F> {
  readonly fingerprint: F
  /** The secret as the text has it, if it is there unencoded. */
  readonly plain: string | undefined
}

/** Finds fingerprinted secrets in a text: plain, or under up to `depth` layers of base64, hex and URL encoding. */
export const scanner = <F extends Fingerprint>(fingerprints: ReadonlyArray<F>, digest: Digest) => {
  const byAnchor = new Map<number, Array<F>>()
  for (const it of fingerprints) byAnchor.set(it.anchor, [...(byAnchor.get(it.anchor) ?? []), it])
  const scan = (bytes: Buffer, isPlain: boolean, depth: number): Array<Match<F>> => {
    const matches: Array<Match<F>> = []
    for (let start = 0; start + SHORTEST_SECRET <= bytes.length; start++) {
      for (const fingerprint of byAnchor.get(anchorAt(bytes, start)) ?? NONE) {
        const end = start + fingerprint.length
        if (digest(bytes.toString("latin1", start, end)) !== fingerprint.digest) continue
        matches.push({ fingerprint, plain: isPlain ? bytes.toString("utf8", start, end) : undefined })
      }
    }
    return depth === 0
      ? matches
      : [...matches, ...decodings(bytes).flatMap((decoded) => scan(decoded, false, depth - 1))]
  }
  return (text: string, depth: number): Array<Match<F>> => scan(Buffer.from(text), true, depth)
}

const NONE: ReadonlyArray<never> = []
