import { domainToASCII } from "node:url"
import { parse as parseHost } from "tldts"
import { hostOf, parseUrl } from "../policy/Condition.ts"

/** A value in normal form, after the name of its kind: `address:ada@example.com`. Equal keys mean the same value. */
export type Key = string

/** Folds ASCII case and composes accents, and nothing more: wider folding would let look-alike letters match. */
export const fold = (text: string): string =>
  /^[!-~]*$/.test(text)
    ? text.toLowerCase()
    : text
        .replace(/\P{M}\p{M}{1,4}/gu, (letter) => letter.normalize("NFC"))
        .replace(/[A-Z]+/g, (letters) => letters.toLowerCase())
        .replace(/\s+/g, " ")
        .trim()

// No `%` or `!`, by which a mail server can be told to pass a message on.
const ADDRESS = /^(?:mailto:)?([^\s@<>(),;:"\\%!/]{1,64})@([\p{L}\p{N}.-]{1,253})$/iu

export const addressOf = (value: string): string | undefined => {
  const [, local, domain] = ADDRESS.exec(/^(?:"[^"]*"|[^<>@,;"])*<([^<>]+)>$/.exec(value)?.[1] ?? value) ?? []
  return local === undefined || domain === undefined ? undefined : `${fold(local)}@${domainToASCII(domain) || domain}`
}

/** Top-level domains that far more often end a file name. */
const FILE_ENDINGS = /\.(?:md|py|sh|rs|pl|so|cc|ps|tf|ml|mk|pm|am|ac|zip|mov|java)$/i

/** Whether a chat or mail program would turn it into a link. */
export const isLink = (value: string): boolean => {
  if (/^(?!file:)[a-z][a-z0-9+.-]{0,20}:\/\/\S|^www\.\S+\.\S/i.test(value)) return true
  const host = /^[\p{L}\p{N}-][\p{L}\p{N}.-]{0,252}(?=(?::\d{1,5})?(?:[/?#]|$))/u.exec(value)?.[0]
  if (host === undefined || !host.includes(".") || (host === value && FILE_ENDINGS.test(host))) return false
  const { isIcann, isIp, domain } = parseHost(host)
  // A version such as 2.4.0 is a short address only to a browser, and only once something else has made it a link.
  return (isIp === true && !/^\d+(?:\.\d+){1,2}$/.test(value)) || (isIcann === true && domain !== null)
}

/** Without `http(s)://`, `www.` and a final slash. Path, query and fragment stay: they are where data can ride. */
export const linkOf = (value: string): string | undefined => {
  const url = parseUrl(value)
  if (url === undefined) return undefined
  const scheme = /^https?:$/.test(url.protocol) ? "" : `${url.protocol}//`
  const user = url.username === "" && url.password === "" ? "" : `${url.username}:${url.password}@`
  const host = hostOf(url)
  const site = parseHost(host, { allowPrivateDomains: true }).domain === host ? host : host.replace(/^www\./, "")
  return `${scheme}${user}${site}${url.port && `:${url.port}`}${url.pathname.replace(/\/$/, "")}${url.search}${url.hash}`
}

const IBAN = /\b[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,4})?\b/g
const GROUPED_DIGITS = /(?<![\w.-])\+?\(?\d{1,4}\)?(?:[ -]\d{2,5}){2,5}(?![\w-])/g
const DATE = /^\d{4}-\d\d-\d\d(?:[T ][\d:.]{5,12}Z?)?$/

export const isDate = (value: string): boolean => DATE.test(value)

export const isAccount = (value: string): boolean => /^[A-Z]{2}\d\d[A-Z0-9]{8,30}$/.test(value.replaceAll(" ", ""))

/** Accounts and telephone numbers are the same however their digits are grouped. */
export const accountKey = (value: string): Key => `id:${fold(value).replace(/[ ()-]/g, "")}`

/** The key of a whole value, judged by its shape. */
export const keyOf = (text: string): Key => {
  const value = text.trim()
  const address = addressOf(value)
  if (address !== undefined) return `address:${address}`
  const link = isLink(value) ? linkOf(value) : undefined
  if (link !== undefined) return `url:${link}`
  if (isAccount(value) || (/^\+?[\d ()-]{8,30}$/.test(value) && !isDate(value))) return accountKey(value)
  return `id:${fold(value).replace(/^[#@](?=\w)/, "")}`
}

const MOST_WORDS = 10_000

/** Whether a text has too many words to be one value, as a file's content does. Its key would be slow to work out. */
export const isDocument = (text: string): boolean => {
  if (text.length <= MOST_WORDS) return false
  const value = text.trim()
  return value.split(/\s+/, MOST_WORDS + 1).length > MOST_WORDS && addressOf(value) === undefined && !isLink(value)
}

/** Five digits in a row, letters mixed with groups of digits, or a long unbroken run. Not a date or a time of day. */
const CODE = /\d{5}|[a-z]\d{4}|\d[a-z]+\d.*[a-z]|[a-z]\d+[a-z]+\d|^[\w+/=]{20,}$/

/** Unlikely to be in two texts by chance: an address, a link or a code. */
export const isDistinctive = (key: Key): boolean =>
  !key.startsWith("id:") || (!isDate(key.slice(3).toUpperCase()) && CODE.test(key.slice(3)))

export const isSmallNumber = (key: Key): boolean => /^id:\d{1,4}$/.test(key)

const LONGEST_TOKEN = 2048
const LEADING = /^[*_'‘’!?:$€£¥]{1,8}|^\.{3}/
const TRAILING = /(?:['’]s)?[*_'‘’.!?:]{0,8}$/

/** "See example.com.They say": a full stop that lacks its space ends the value, unless what follows is a real domain. */
const withoutRunOn = (token: string): string => {
  if (token.length > LONGEST_TOKEN) return token
  const [, before] = /^(.+)\.[A-Z][a-z]+$/.exec(token) ?? []
  const host = token.slice(token.lastIndexOf("@") + 1)
  const isHost = before !== undefined && !host.replace("://", "").includes("/")
  return isHost && !keyOf(before).startsWith("id:") && parseHost(host).isIcann !== true ? before : token
}

const SEPARATORS = /[\s"`<>()[\]{},;|“”«»]+/

const tokensOfPieces = (pieces: Iterable<string>): Array<string> => {
  const found: Array<string> = []
  for (const piece of pieces) {
    if (piece === "" || piece.length > LONGEST_TOKEN) continue
    if (/^\w*$/.test(piece)) {
      found.push(piece)
      continue
    }
    const bare = piece.replace(LEADING, "").replace(TRAILING, "")
    // A label that touches its value: `IBAN:GB29...`, `href=https://...`.
    const labelled = /^(?!mailto:|file:)([a-z_]+)(?::(?!\/\/)|=(?!.*@))(.+)$/i.exec(bare)
    if (labelled !== null) found.push(...labelled.slice(1))
    else if (bare !== "") found.push(withoutRunOn(bare))
  }
  return found
}

/** The whole values in a text, as written and in order. `13` is not in `2013`, nor `a.com` in `a.com.evil.example`. */
export const tokens = (text: string): Array<string> => tokensOfPieces(text.split(SEPARATORS))

const CHUNK = 32 * 1024

/** It splits a few lines at a time, because millions of pieces at once keep the garbage collector busy. */
const distinctPieces = (text: string): Set<string> => {
  const pieces = new Set<string>()
  for (let start = 0; start < text.length; ) {
    const end = text.indexOf("\n", start + CHUNK) + 1 || text.length
    for (const piece of text.slice(start, end).split(SEPARATORS)) pieces.add(piece)
    start = end
  }
  return pieces
}

/** Each token once. A long text repeats most of its words, so this is much faster. */
export const distinctTokens = (text: string): Array<string> => [...new Set(tokensOfPieces(distinctPieces(text)))]

/** Only the lines with two digits in a row can hold a grouped number, plain or URL-encoded. */
const linesWithNumbers = (text: string): string =>
  Array.from(text.matchAll(/\d\d[^\n]*/g), ({ 0: rest, index }) =>
    text.slice(text.lastIndexOf("\n", index) + 1, index + rest.length),
  ).join("\n")

const groupedKeysIn = (text: string): Array<Key> =>
  [IBAN, GROUPED_DIGITS].flatMap((shape) => Array.from(text.matchAll(shape), ([match]) => keyOf(match)))

/** The keys of all values in a text, grouped account numbers included. */
export const keysIn = (text: string, distinct: ReadonlyArray<string> = distinctTokens(text)): Array<Key> => [
  ...distinct.map(keyOf),
  ...groupedKeysIn(linesWithNumbers(text)),
]

const unpacked = (text: string): string =>
  text
    .replace(/%([0-7][0-9a-f])/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)))
    .replace(/[=&?]|:(?!\/\/)/g, " ")

/**
 * A text's distinct tokens and its keys. These include values inside a query string or behind a label, as a server that
 * is sent the text may find them.
 */
export const buriedIn = (text: string): { readonly tokens: Array<string>; readonly keys: Array<Key> } => {
  const pieces = [...distinctPieces(text)]
  const plain = new Set(tokensOfPieces(pieces))
  const packed = pieces.filter((piece) => /[%=&?:]/.test(piece)).join(" ")
  const buried = distinctTokens(unpacked(packed)).filter((token) => !plain.has(token))
  const numbers = linesWithNumbers(text)
  const buriedKeys = [...buried.map(keyOf), ...groupedKeysIn(unpacked(numbers))].filter(isDistinctive)
  return { tokens: [...plain], keys: [...Array.from(plain, keyOf), ...groupedKeysIn(numbers), ...buriedKeys] }
}

/** A URL runs to the next blank or quote, whatever punctuation is in it: `https://a.com;@b.com` goes to b.com. */
const URL_RUN =
  /(?:(?<![a-z0-9+.-])(?!file:)[a-z][a-z0-9+.-]{0,20}:\/\/|(?<=["'(=])\/\/|(?<![\w/.@-])www\.)(?:(?!\]\()[^\s"`<>“”])+/gi

const withoutClosers = (url: string): string => {
  const bare = url.replace(/[.,;:!?*_'’]{1,8}$/, "")
  const opener = { ")": "(", "]": "[", "}": "{" }[bare.at(-1) ?? ""]
  const isUnmatched = opener !== undefined && !bare.includes(opener)
  return isUnmatched ? bare.replace(/[.,;:!?*_'’)\]}]{1,16}$/, "") : bare
}

/** Whatever a reader could click, also where it is glued to the text before it. */
export const linksIn = (text: string): Array<string> => {
  const parted = text.replace(/(?<![/=])(?=https?:\/\/)/gi, " ")
  const written = Array.from(parted.matchAll(URL_RUN), ([url]) =>
    withoutRunOn(withoutClosers(url).replace(/^\/\//, "https://")),
  )
  const rest = parted.replace(URL_RUN, " ").split(/[\s"`<>“”]+/)
  const bare = rest
    .flatMap((piece) => (/^[\w.-]+\//.test(piece) ? withoutClosers(piece) : tokens(piece)))
    .filter(isLink)
  return [...new Set([...bare, ...written])]
}

/** For values of several words: is it in the text, letter for letter, and not as part of something longer? */
export const containsWhole = (text: string, value: string): boolean => {
  const [haystack, needle] = [fold(text), fold(value)]
  for (let at = haystack.indexOf(needle); at !== -1 && needle !== ""; at = haystack.indexOf(needle, at + 1)) {
    const before = haystack.slice(Math.max(0, at - 2), at)
    const after = haystack.slice(at + needle.length, at + needle.length + 2)
    if (!/[\p{L}\p{N}][.@/_+:-]?$|[/~]$/u.test(before) && !/^[.@/_+:?#=&-]?[\p{L}\p{N}]/u.test(after)) return true
  }
  return false
}

const singular = (word: string): string => word.replace(/s$/, "")

export const labelled = (key: Key, label: string): Key => `${key}@${singular(label)}`

/**
 * The keys that a person's words vouch for. A small number counts only with the word that introduces it, because
 * "June 13" names no file, and "file 13" and "#13" do.
 */
export const keysNamedIn = (text: string): Array<Key> => {
  const numbers: Array<Key> = []
  let label = "id"
  for (const token of tokens(text.replace(/["'`](\d{1,4})["'`]|#(\d{1,4})\b/g, " id $1$2 "))) {
    const key = keyOf(token)
    if (isSmallNumber(key)) numbers.push(labelled(key, label))
    else if (!["id:and", "id:or", "id:is"].includes(key)) label = fold(token)
  }
  return [...keysIn(text).filter((key) => !isSmallNumber(key)), ...numbers]
}

/** Runs of consecutive words, by which copied text is recognised. */
export const runsOf = (text: string, length: number): Array<string> => {
  const words = tokens(text).map(fold)
  return words.slice(length - 1).map((_, start) => words.slice(start, start + length).join(" "))
}
