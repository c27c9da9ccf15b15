import * as Json from "./Json.ts"
import { wordsOf } from "./Text.ts"

const SECRET_NAME =
  /(?:^| )(?:pass(?:words?|wd|phrase)?|pgpassword|secrets?|token|auth|authorization|credentials?|cookie|(?:api|access|private|secret|signing|encryption) ?keys?(?: base)?)$/

/** Every secret name has one of these. */
const SECRET_WORD = /pass|pwd|secret|token|auth|cred|cookie|key/i

/** Remembers the answers for short texts, since records repeat the same keys, names and paths on every call. */
const remembered = <A>(compute: (text: string) => A): ((text: string) => A) => {
  const answers = new Map<string, A>()
  return (text) => {
    if (text.length > 400) return compute(text)
    if (answers.size > 2000) answers.clear()
    const answer = answers.get(text) ?? compute(text)
    answers.set(text, answer)
    return answer
  }
}

/** Judged by its last words, so `github_token` and `OPENAI_KEY` are secrets, and `token_count` and `PWD` are not. */
export const isSecretName = (name: string): boolean =>
  SECRET_WORD.test(name) &&
  (SECRET_NAME.test(wordsOf(name.slice(-64)).join(" ")) ||
    /^pwd$|_(?:pwd|PWD)$|[A-Z](?<!PUBLIC|PRIMARY|FOREIGN)_KEY$/.test(name))

// Every pattern is anchored on a literal or a word start and does not nest repeats, so hostile text costs linear time.
const SHAPES: ReadonlyArray<RegExp> = [
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:\\r|\\n|\s)*(?:(?:Proc-Type|DEK-Info|Version): [\w,. -]{1,80}(?:\\r|\\n|\s)+){0,3}(?<secret>(?:[A-Za-z0-9+/=]{16,}(?:\\r|\\n|\s){0,20}){1,400}[A-Za-z0-9+/=]*)/dg,
  /(?<![\w-])(?<secret>(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[abeprs]-|xapp-|sk-|[sr]k_(?:live|test)_|whsec_|AIza|ya29\.|SG\.|nsec1|pypi-)[\w.-]{16,})/dg,
  /(?<![A-Z0-9])(?<secret>(?:AKIA|ASIA)[A-Z0-9]{16})(?![A-Z0-9])/dg,
  /(?<![\w-])(?<secret>eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)/dg,
  /\b(?:Bearer|Basic) (?<secret>(?=[\w.~+/-]{0,200}[\d=A-Z])[\w.~+/-]{12,}=*)/dg,
  /:\/\/[^\s/:@]{0,200}:(?<secret>[^\s/`]{1,200})@/dg,
  /--(?:password|token|secret|api-key) (?<secret>[^\s"'`$;|&-][^\s"'`;|&]{3,500})/dg,
  /<(?:password|secret|token|api_?key)>(?<secret>[^<\n]{1,500})</dgi,
  /hooks\.slack\.com\/services\/(?<secret>[\w/]{20,})/dg,
]

const ASSIGNMENT =
  /(?<![\w.-])(?<name>[\w.-]{1,64})(?=\\?["']?[ \t]{0,8}(?:=>|: string =|[=:])[ \t]{0,8}(?:\\?"(?<double>[^"\\\n`]{1,500})\\?"|'(?<single>[^'\n`]{1,500})'|(?<bare>[^\s"'`\\;,&|<>(){}[\]=][^\s"'`\\;,&|<>(){}[\]]{3,500})(?![^\s"'\\;,&)}\]])))/dg

/** In a line of a settings file, the value runs to the line's end, whatever characters it has. */
const SETTING =
  /^[ \t]{0,40}(?:export )?(?<name>[\w.-]{1,64})(?:=|: )(?<value>[^\s"'`[{|>][^\n\r`]{2,500}[^\s,;({[)`])$/dgm

export type Range = readonly [start: number, end: number]

const assignedSecrets = (text: string): Array<Range> =>
  Array.from(text.matchAll(ASSIGNMENT)).flatMap(({ groups = {}, indices }) => {
    const range = indices?.groups?.double ?? indices?.groups?.single ?? indices?.groups?.bare
    if (range === undefined || !isSecretName(groups.name ?? "")) return []
    // A plain word with more to follow, after a spaced sign, is code or prose: `token = await fetchToken()`.
    const isWord = groups.bare !== undefined && /^ [a-z]+ [^#]/.test(text.slice(range[0] - 1, range[1] + 2))
    return isWord || /\$[({]|^\$[A-Z_]+$|^\[masked |^(?:Bearer|Basic)$/.test(text.slice(...range)) ? [] : [range]
  })

const settingSecrets = (text: string): Array<Range> =>
  Array.from(text.matchAll(SETTING)).flatMap(({ groups: { name = "", value = "" } = {}, indices }) => {
    const isOneValue = !/\s/.test(value) || (/pass/i.test(name) && /^[\w ]+$/.test(value))
    return isSecretName(name) && isOneValue && !/\$[({]|^\$[A-Z_]+$/.test(value)
      ? [indices?.groups?.value ?? [0, 0]]
      : []
  })

const occurrences = (text: string, secret: string): Array<Range> => {
  const found: Array<Range> = []
  for (let at = text.indexOf(secret); at !== -1; at = text.indexOf(secret, at + secret.length)) {
    found.push([at, at + secret.length])
  }
  return found
}

/** Most recorded strings are ids and keywords, which one test can clear of every shape. */
const PLAIN = /^(?:[0-9a-f]*|[a-z_.]{1,15}|[\d:.TZ-]+)$/

const recognised = remembered(
  (text): ReadonlyArray<Range> => [
    ...SHAPES.filter((shape) => text.search(shape) !== -1).flatMap((shape) =>
      Array.from(text.matchAll(shape), (match): Range => match.indices?.groups?.secret ?? [0, 0]).filter(
        ([start]) => !text.startsWith("[masked ", start),
      ),
    ),
    ...(SECRET_WORD.test(text) && /[=:]/.test(text) ? [...assignedSecrets(text), ...settingSecrets(text)] : []),
  ],
)

/** Where the credentials in a text are, in order, with overlapping finds joined. */
export const findSecrets = (text: string, configured: ReadonlyArray<string> = []): Array<Range> => {
  const ranges = PLAIN.test(text) ? [] : [...recognised(text)]
  for (const secret of configured) {
    if (secret !== "" && text.includes(secret)) for (const range of occurrences(text, secret)) ranges.push(range)
  }
  if (ranges.length < 2) return ranges
  ranges.sort(([left], [right]) => left - right)
  const joined: Array<Range> = []
  for (const [start, end] of ranges) {
    const last = joined.at(-1)
    if (last !== undefined && start <= last[1]) joined[joined.length - 1] = [last[0], Math.max(last[1], end)]
    else joined.push([start, end])
  }
  return joined
}

export interface Masking {
  readonly configured: ReadonlyArray<string>
  /** A short keyed digest, by which people can tell that two masked values are the same. */
  readonly fingerprint: (secret: string) => string
}

const MARKER = /^\[masked \d+ chars(?: with shell syntax)? #[0-9a-f]+\]$/

/** A command can be dressed up as a password. The mask says when what it hides could be one. */
const marker = (secret: string, masking: Masking): string =>
  `[masked ${secret.length} chars${/[;|&$`<>()]/.test(secret) ? " with shell syntax" : ""} #${masking.fingerprint(secret)}]`

/** A currency's ticker, which no credential is short enough to be. */
const isTicker = (key: string, value: Json.Json): boolean =>
  key === "token" && typeof value === "string" && /^[A-Z]{2,5}$/.test(value)

/** Keeps the line breaks, so that line numbers in a masked text are those of the original. */
export const maskText = (text: string, masking: Masking): string => {
  let masked = ""
  let position = 0
  for (const [start, end] of findSecrets(text, masking.configured)) {
    const secret = text.slice(start, end)
    masked += text.slice(position, start) + marker(secret, masking) + secret.replace(/[^\n]/g, "")
    position = end
  }
  return masked + text.slice(position)
}

/** Masks configured secrets, well-known token shapes, private keys, and all values under secret-looking names. */
export const mask = (value: Json.Json, masking: Masking, underSecretName = false): Json.Json => {
  if (Json.isList(value)) return value.map((child) => mask(child, masking, underSecretName))
  if (Json.isObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, child]) => [
        maskText(key, masking),
        mask(child, masking, underSecretName || (isSecretName(key) && !isTicker(key, child))),
      ]),
    )
  }
  if (typeof value !== "string")
    return underSecretName && typeof value === "number" ? marker(`${value}`, masking) : value
  if (value === "" || MARKER.test(value)) return value
  return underSecretName ? marker(value, masking) : maskText(value, masking)
}

/** The values that stand under secret-looking names, and are long enough to be told apart when a tool repeats them. */
export const valuesUnderSecretNames = (value: Json.Json): Array<string> =>
  Json.leaves(value).flatMap(({ path, value: leaf }) =>
    typeof leaf === "string" && leaf.length >= 6 && path.some((key) => isSecretName(String(key))) ? [leaf] : [],
  )
