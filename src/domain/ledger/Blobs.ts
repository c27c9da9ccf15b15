import { sha256 } from "../shared/Hash.ts"
import * as Json from "../shared/Json.ts"

/** Strings at least this long are stored once, by hash. */
const LARGE = 1024

/** A payload with its large strings taken out. `blobs` maps a leaf's position in the body to a hash. */
export interface Split {
  /** As JSON text. */
  readonly body: string
  readonly blobs: Readonly<Record<string, string>>
  /** By hash, as JSON text, which can hold NUL and lone surrogates in any database. */
  readonly contents: ReadonlyMap<string, string>
}

export const split = (payload: Json.Json): Split => {
  const blobs: Record<string, string> = {}
  const contents = new Map<string, string>()
  const whole = JSON.stringify(payload)
  if (whole.length < LARGE) return { body: whole, blobs, contents }
  const body = Json.mapLeaves(payload, ({ path, value }) => {
    if (typeof value !== "string" || value.length < LARGE) return value
    const text = JSON.stringify(value)
    const hash = sha256(text)
    blobs[JSON.stringify(path)] = hash
    contents.set(hash, text)
    return null
  })
  return { body: JSON.stringify(body), blobs, contents }
}

/** A blob that is gone leaves `null`, which verification then reports as an edit. */
export const join = (body: Json.Json, blobs: Split["blobs"], contents: ReadonlyMap<string, Json.Json>): Json.Json =>
  Json.mapLeaves(body, ({ path, value }) => value ?? contents.get(blobs[JSON.stringify(path)] ?? "") ?? null)
