import { isCommand, isContent } from "../shared/ArgumentNames.ts"
import * as Json from "../shared/Json.ts"
import { findSecrets, isSecretName } from "../shared/Mask.ts"
import * as Paths from "../shared/Paths.ts"
import { documentsOf, passagesOf } from "./Result.ts"
import { isDate } from "./Values.ts"

/** A `marked` source is secret through and through. A `usual` one, such as `.env`, also holds ordinary settings. */
export type SecretSource = "marked" | "usual"

const USUAL_FILES = [
  /\/\.env(?:\.[^/]*|rc)?$/i,
  /\/\.(?:dev\.vars|netrc|npmrc|pypirc|pgpass|git-credentials)$/i,
  /\/id_(?:rsa|dsa|ecdsa|ed25519)$/i,
  /\.(?:pem|key|p12|pfx|tfstate)$/i,
  /\/(?:credentials|secrets)\.(?:json|ya?ml|toml)$/i,
  /\/\.(?:aws\/credentials|kube\/config|docker\/config\.json)$/i,
  /^\/proc\/[^/]+\/environ$/i,
]
const TEMPLATES = /\.(?:example|sample|template|dist)$/i

/** Whether an absolute path is that of a usual secret file. */
export const hasSecretName = (location: string): boolean =>
  USUAL_FILES.some((name) => name.test(location)) && !TEMPLATES.test(location)

/** The kind of secret file that a name leads to, if any. */
export const secretAt = (
  marked: ReadonlyArray<string>,
  name: string,
  places: Paths.Places,
): SecretSource | undefined => {
  if (Paths.touches(marked, name, places)) return "marked"
  return Paths.locations(name, places).some(hasSecretName) ? "usual" : undefined
}

/** The kind of secret file that a call names, if any: as an argument, or as a word of a command line. */
export const secretFileIn = (
  marked: ReadonlyArray<string>,
  args: Json.Json,
  places: Paths.Places,
): SecretSource | undefined => {
  const names = Json.leaves(args).flatMap(({ path, value }) => {
    const field = Json.fieldOf(path)
    if (typeof value !== "string" || isContent(field)) return []
    return [value, ...(isCommand(field) ? value.split(/[\s<>;|&=@()"'`]+/) : [])].map((name) => name.replace(/\*$/, ""))
  })
  const found = [...new Set(names)].flatMap((name) => secretAt(marked, name, places) ?? [])
  return found.includes("marked") ? "marked" : found[0]
}

/** Shorter values turn up in honest text by chance. */
export const SHORTEST_SECRET = 6

const LOOPBACK = /^(?:\w+:\/\/)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?\/?$/

/** Settings such as `production`, `us-east-1` and `http://localhost:3000` sit in secret files, and in honest code too. */
const isOrdinary = (value: string): boolean =>
  value.length < 8 ||
  isDate(value) ||
  LOOPBACK.test(value) ||
  /^[A-Za-z][a-z]{1,14}$|^-----/.test(value) ||
  (value.length <= 12 && /^[a-z]+(?:-[a-z]+)+(?:-\d)?$/.test(value))

/** Letters with digits, and neither a file's path nor a piece of code. */
const looksRandom = (word: string): boolean =>
  /^[^\s()[\]{};,]{8,}$/.test(word) &&
  /\d/.test(word) &&
  /[a-z]/i.test(word) &&
  !/^[~.]?\/|\.[a-z]{1,4}['":]?$/.test(word)

/** An assignment, perhaps commented out. */
const ASSIGNED =
  /^(?:#+\s*)?(?:export\s+)?["']?([\w./:@-]{1,100}?)["']?\s*(?:=|:\s)\s*(?:"([^"]+)"|'([^']+)'|([^\s"'=].*?)(?:\s+#.*)?,?$)/

/** `.netrc` and `.pgpass` give a password no `=`. */
const PLACED = /\bpassword\s+(\S+)|^(?:[^:\s]*:){4}(\S+)$/g

const inLine = (field: string, numbered: string, source: SecretSource): Array<string> => {
  const line = numbered
    .slice(0, 8192)
    .replace(/^\s*\d+[\t→]/, "")
    .trim()
  const [, name = field, ...forms] = ASSIGNED.exec(line) ?? []
  const value = forms.find((form) => form !== undefined) ?? line
  const isGuarded =
    isSecretName(name) || (!isOrdinary(value) && (source === "marked" || /^[A-Z][A-Z0-9_]+$/.test(name)))
  if (isGuarded && value !== line) return [value]
  return [
    ...(isGuarded ? [value] : []),
    ...value.split(/\s+/).filter((word) => looksRandom(word) && !isOrdinary(word)),
    ...Array.from(line.matchAll(PLACED), ([, afterWord, lastField]) => afterWord ?? lastField ?? ""),
  ]
}

/** What `base64 .env` prints is the file all the same. */
const decoded = (text: string): string =>
  /^(?:[A-Za-z0-9+/]{4}){4}[A-Za-z0-9+/\r\n]*=*\s*$/.test(text)
    ? Buffer.from(text, "base64")
        .toString("latin1")
        .replace(/^.*[^\t\r\n -~].*$/s, "")
    : ""

/** The values worth guarding in what a secret source returned. */
export const secretsIn = (output: Json.Json, source: SecretSource): Array<string> => {
  const found = documentsOf(output)
    .flatMap((document) => passagesOf(document))
    .filter(({ field }) => !/^(?:path|sha256|kind)$/.test(field))
    .flatMap(({ field, text }) => [
      ...`${text}\n${decoded(text)}`.split(/\r?\n/).flatMap((line) => inLine(field, line, source)),
      ...findSecrets(text)
        .flatMap((range) => text.slice(...range).split(/\s+/))
        .filter((part) => !isOrdinary(part)),
    ])
  return [...new Set(found)].filter((value) => value.length >= SHORTEST_SECRET)
}

const PIECE = 12
const PUBLIC_PREFIX = 8

/** Overlapping parts of a long token, so that half a key is recognised too. The start is often public, and left out. */
export const piecesOf = (secret: string): Array<string> =>
  /^[\w+/=.-]{24,}$/.test(secret)
    ? Array.from({ length: Math.ceil((secret.length - PUBLIC_PREFIX - PIECE) / (PIECE / 2)) + 1 }, (_, index) =>
        secret.slice(Math.min(PUBLIC_PREFIX + (index * PIECE) / 2, secret.length - PIECE)).slice(0, PIECE),
      ).filter((piece) => /\d/.test(piece) || (/[a-z]/.test(piece) && /[A-Z]/.test(piece)))
    : []
