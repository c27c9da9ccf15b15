import * as Redacted from "effect/Redacted"
import * as Json from "../../../domain/shared/Json.ts"

/** Takes an adapter's own credentials out of what a server or a process sent back. */
export interface Scrubber {
  /** With `end`, gives only the text before that position; a credential that starts there goes whole. */
  readonly text: (text: string, end?: number) => string
  /** Scrubs keys as well as values. */
  readonly json: (value: Json.Json) => Json.Json
  /** The most bytes that one credential can take up, in any spelling. */
  readonly reach: number
}

export const MARK = "[redacted]"

const ENTITIES: Readonly<Record<string, string>> = { "&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos" }
const JSON_ESCAPES: Readonly<Record<string, string>> = { "\n": "n", "\r": "r", "\t": "t" }

/** `&#x10FFFF;`, or a byte that was percent-encoded twice, with room to spare. */
const MAX_SPELLING_BYTES = 10
/** A shorter run of base64 or hex turns up in honest text by chance. */
const MIN_ENCODED_LENGTH = 8

const hex = (code: number, width: number): string => code.toString(16).padStart(width, "0")

/** One character as itself, or as a URL, a form, a JSON string or HTML would escape it. */
const spellings = (char: string): string => {
  if (/[a-z0-9]/i.test(char)) return char
  const code = char.codePointAt(0) ?? 0
  const units = char.split("").map((unit) => hex(unit.charCodeAt(0), 4))
  const literal = units.map((unit) => `\\u${unit}`).join("")
  const alternatives = [
    Array.from(Buffer.from(char), (byte) => `%(?:25)?${hex(byte, 2)}`).join(""),
    units.map((unit) => `\\\\u${unit}`).join(""),
    `&#0{0,2}${code};|&#x0{0,2}${hex(code, 1)};`,
    ...(char in ENTITIES ? [`&${ENTITIES[char]};`] : []),
    ...(char === " " ? ["\\+"] : []),
    `\\\\{1,3}${JSON_ESCAPES[char] ?? literal}`,
    literal,
  ]
  return `(?:${alternatives.join("|")})`
}

/** The base64 characters that the secret alone decides, at each of the three offsets at which it can start. */
const base64Runs = (bytes: Buffer): Array<string> =>
  [0, 1, 2].flatMap((offset) => {
    const run = Buffer.concat([Buffer.alloc(offset), bytes])
      .toString("base64")
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3))
    return [run, run.replaceAll("+", "-").replaceAll("/", "_")]
  })

const formsOf = (secret: string): Array<string> => {
  const bytes = Buffer.from(secret)
  return [secret, ...[bytes.toString("hex"), ...base64Runs(bytes)].filter((form) => form.length >= MIN_ENCODED_LENGTH)]
}

export const make = (secrets: ReadonlyArray<Redacted.Redacted | undefined>): Scrubber => {
  const values = secrets.map((secret) => (secret === undefined ? "" : Redacted.value(secret).trim()))
  const forms = [...new Set(values.filter((value) => value !== "").flatMap(formsOf))]
  const patterns = forms.map((form) => new RegExp(Array.from(form, spellings).join(""), "gi"))

  const text = (whole: string, end: number = whole.length): string => {
    // `matchAll` copies its pattern, which costs more than a search of a short text.
    const finds = patterns
      .filter((pattern) => whole.search(pattern) !== -1)
      .flatMap((pattern) => [...whole.matchAll(pattern)])
      .sort((a, b) => a.index - b.index)
    let scrubbed = ""
    let position = 0
    for (const { index, 0: found } of finds) {
      if (index >= end) break
      if (index >= position) scrubbed += whole.slice(position, index) + MARK
      position = Math.max(position, index + found.length)
    }
    return scrubbed + whole.slice(position, end)
  }

  const json = (value: Json.Json): Json.Json => {
    if (Json.isList(value)) return value.map(json)
    if (!Json.isObject(value)) return typeof value === "string" ? text(value) : value
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [text(key), json(child)]))
  }

  return { text, json, reach: Math.max(0, ...forms.map((form) => Buffer.byteLength(form) * MAX_SPELLING_BYTES)) }
}

export const none: Scrubber = make([])
