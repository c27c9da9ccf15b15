import * as Json from "./Json.ts"

const CUT = "…"
/** Even when the room is used up, the fields of a small object keep this much, since one of them may name another. */
const LEAST_CHARS = 200
const SMALL_OBJECT = 16

/** Drops the last word, because half of a credential may no longer look like one. */
const cut = (text: string, most: number): string => {
  if (text.length <= most) return text
  const from = Math.max(0, most - LEAST_CHARS)
  const lastWord = text.slice(from, most).search(/[\s"',][^\s"',]*$/)
  return text.slice(0, from + Math.max(0, lastWord)).replace(/[\uD800-\uDBFF]$/, "") + CUT
}

/** Shortens a value to about `most` characters of JSON. It keeps the keys, because masking goes by them. */
export const truncate = (value: Json.Json, most: number): Json.Json => {
  if (JSON.stringify(value).length <= most) return value
  let room = most
  const walk = (it: Json.Json): Json.Json => {
    if (typeof it !== "object" || it === null) {
      // One long text leaves a tenth of the room to what follows it.
      const kept = typeof it === "string" ? cut(it, Math.max(LEAST_CHARS, Math.floor(room * 0.9))) : it
      room -= String(kept).length + 3
      return kept
    }
    if (room <= 0) return CUT
    room -= 3
    if (Json.isList(it)) return it.flatMap((child) => (room > 0 ? [walk(child)] : []))
    const entries = Object.entries(it)
    return Object.fromEntries(
      entries.flatMap(([key, child]) => {
        if (room <= 0 && entries.length > SMALL_OBJECT) return []
        room -= key.length + 3
        return [[key.length > most ? cut(key, LEAST_CHARS) : key, walk(child)]]
      }),
    )
  }
  return walk(value)
}
