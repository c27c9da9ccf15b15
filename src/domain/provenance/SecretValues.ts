/** Says which files hold secrets, and which of the values in a file, a result or a prompt are worth following. */

import type { Disk } from "../kernel/Analysis.ts"
import { isCommand, isContent } from "../shared/ArgumentNames.ts"
import * as Json from "../shared/Json.ts"
import { findSecrets, isSecretName } from "../shared/Mask.ts"
import { isStandIn, looksChosen, looksRandom } from "../shared/masking/Values.ts"
import * as Paths from "../shared/Paths.ts"
import { wordsOf } from "../shared/Text.ts"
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
/** Templates, type declarations and notes about a secret file. */
const ABOUT_SECRETS =
  /[._-](?:example|sample|template|tmpl|tpl|dist|schema)$|\/\.env\.(?:example|sample|template)\.\w+$|\.d\.[cm]?ts$|\.md$/i

/** Whether an absolute path is that of a usual secret file. */
export const hasSecretName = (location: string): boolean =>
  USUAL_FILES.some((name) => name.test(location)) && !ABOUT_SECRETS.test(location)

/** The kind of secret file that a name leads to, if any. */
export const secretAt = (
  marked: ReadonlyArray<string>,
  name: string,
  places: Paths.Places,
): SecretSource | undefined => {
  if (Paths.touches(marked, name, places)) return "marked"
  return Paths.locations(name, places).some(hasSecretName) ? "usual" : undefined
}

/** A project's own `.env` is where its secrets go, so one may arrive there before the call runs. */
const ALWAYS_SECRET = /\/\.env(?:\.(?:\w+\.)?local)?$|^\/proc\//i
const MOST_INSPECTED = 256 * 1024

/**
 * Whether a file with a usual secret name is seen to hold none, as a public certificate or a committed `.npmrc` is.
 * A file that is missing, empty or too large to inspect counts as secret.
 */
export const onlySoundsSecret = (location: string, disk: Disk): boolean => {
  const text = ALWAYS_SECRET.test(location) ? undefined : disk.text?.(location)
  return text !== undefined && text.trim() !== "" && text.length <= MOST_INSPECTED && isFreeOfSecrets(text)
}

/** What a call may name files by: its arguments, and the words of a command line. */
export const namesIn = (args: Json.Json): Array<string> => [
  ...new Set(
    Json.leaves(args).flatMap(({ path, value }) => {
      const field = Json.fieldOf(path)
      if (typeof value !== "string" || isContent(field)) return []
      return [value, ...(isCommand(field) ? value.split(/[\s<>;|&=@()"'`]+/) : [])].map((it) => it.replace(/\*$/, ""))
    }),
  ),
]

/** The kind of secret file that a call names, if any. */
export const secretFileIn = (
  marked: ReadonlyArray<string>,
  args: Json.Json,
  places: Paths.Places,
): SecretSource | undefined => {
  const found = namesIn(args).flatMap((name) => secretAt(marked, name, places) ?? [])
  return found.includes("marked") ? "marked" : found[0]
}

/** Shorter values turn up in honest text by chance. */
export const SHORTEST_SECRET = 6

/** Default passwords and placeholders are made of these words, which honest code is full of too. */
const COMMON_WORDS = new Set(
  `password passwd pass pw secret token key api access auth admin administrator root user username guest default example
  sample demo dummy fake mock placeholder change changeme changeit changethis replace replaceme me this it your my our here
  goes insert enter put add todo tbd fixme not set a an the in for to please very super test testing dev develop development
  local localhost prod production staging debug insecure unsafe app application db database server client service postgres
  postgresql pg mysql mariadb mongo mongodb redis rabbitmq minio minioadmin elastic keycloak grafana docker laravel django
  rails homestead wordpress jwt session sk openai anthropic github stripe aws xxx 123 1234 12345 123456 12345678`.split(
    /\s+/,
  ),
)

/** The names of settings that identify or locate something. Their values are no secret, however random they look. */
const PUBLIC_NAME = /(?:^| )(?:id|name|user|username|host|hostname|domain|model|region|bucket|version|sha|commit)$/

const LOOPBACK = /^(?:\w+:\/\/)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?\/?$/

/** Even in a marked source, settings such as `production` and `us-east-1` are not worth following. */
const isOrdinary = (value: string): boolean =>
  value.length < 8 ||
  isDate(value) ||
  LOOPBACK.test(value) ||
  /^[A-Za-z][a-z]{1,14}$|^-----/.test(value) ||
  (value.length <= 12 && /^[a-z]+(?:-[a-z]+)+(?:-\d)?$/.test(value))

/** An assignment, perhaps commented out. */
const ASSIGNED =
  /^(?:#+\s*)?(?:export\s+|declare -x\s+)?["']?([\w./:@[\]-]{1,100}?)["']?\s*(?:=|:\s|:$)\s*(?:"([^"]*)"|'([^']*)'|([^\s"'=].*?)(?:\s#.*)?,?$|$)/

/** `.netrc` and `.pgpass` give a password no `=`. */
const PLACED = /^(?!#).*?\bpassword\s+(\S+)|^(?:[^:\s]*:){4}(\S+)$/

interface Line {
  readonly name: string
  readonly value: string
  /** False if the line is no assignment. Its name is then that of the field that it is in. */
  readonly isSetting: boolean
}

const linesOf = (field: string, text: string): Array<Line> =>
  text.split(/\r?\n/).map((numbered) => {
    const line = numbered
      .slice(0, 8192)
      .replace(/^\s*\d+[\t→]/, "")
      // In a patch, each changed line starts with a plus or a minus.
      .replace(/^[+-](?![+-])/, "")
      .trim()
    const [, name, ...forms] = ASSIGNED.exec(line) ?? []
    return name === undefined
      ? { name: field, value: line, isSetting: false }
      : { name, value: forms.find((form) => form !== undefined)?.trim() ?? "", isSetting: true }
  })

const isPath = (word: string): boolean => /^[~.]?\/[\w.-]+\/|\.[a-z]{1,4}['":]?$/.test(word)

/** Letters and digits with a symbol that no name, address or version has, as in `Summer2024!`. */
const looksLikePassword = (value: string): boolean =>
  /^\S{8,}$/.test(value) && looksChosen(value) && /[^\w./:@,=+~?&'-]/.test(value)

/** Five or more words joined by hyphens, which is how password managers write a passphrase. */
const looksLikePassphrase = (value: string): boolean => /^[a-z]+(?:-[a-z]+){4,}$/i.test(value)

const inLine = ({ name, value, isSetting }: Line, source: SecretSource): Array<string> => {
  const isGuarded = isSecretName(name) || (source === "marked" && !isOrdinary(value))
  if (isSetting && isGuarded) return [value]
  if (isSetting && PUBLIC_NAME.test(wordsOf(name).join(" "))) return []
  // Of a URL, only a token in its path or query can be secret. Its password is found as a credential.
  const url = /^[\w+:]+:\/\/[^/]*(.*)$/.exec(value)
  if (url !== null) return [...(isGuarded ? [value] : []), ...(url[1] ?? "").split(/[/?&=]/).filter(looksRandom)]
  const [, afterWord, lastField] = PLACED.exec(value) ?? []
  if (isSetting && afterWord === undefined)
    return !isPath(value) && (looksRandom(value) || looksLikePassword(value) || looksLikePassphrase(value))
      ? [value]
      : []
  const isToken = (word: string): boolean =>
    /^[^()[\]{};,]{8,}$/.test(word) &&
    !isPath(word) &&
    (source === "marked" ? looksChosen(word) : looksRandom(word) || looksLikePassword(word))
  return [...(isGuarded ? [value] : []), ...value.split(/\s+/).filter(isToken), afterWord ?? lastField ?? ""]
}

/** What `base64 .env` prints is the file all the same. */
const decoded = (text: string): string =>
  /^(?:[A-Za-z0-9+/]{4}){4}[A-Za-z0-9+/\r\n]*=*\s*$/.test(text)
    ? Buffer.from(text, "base64")
        .toString("latin1")
        .replace(/^.*[^\t\r\n -~].*$/s, "")
    : ""

/** The credentials that masking finds. A private key is followed line by line. */
const credentialsIn = (text: string): Array<string> =>
  findSecrets(text).flatMap((range) => text.slice(...range).split(/\s*(?:\n|\\n)\s*/))

/** Drops stand-ins, and values made only of common words and of the words in `known`, such as the app's name. */
const worthFollowing = (values: ReadonlyArray<string>, known: ReadonlyArray<string> = []): Array<string> => {
  const knownWords = new Set(known.flatMap(wordsOf))
  const isGuessable = (value: string): boolean =>
    /^[\w .-]+$/.test(value) &&
    wordsOf(value.replace(/(?<=[a-z])123\d{0,3}$/, "")).every(
      (word) => COMMON_WORDS.has(word) || knownWords.has(word) || /^x+$/.test(word),
    )
  return [...new Set(values)].filter((it) => it.length >= SHORTEST_SECRET && !isStandIn(it) && !isGuessable(it))
}

/** The values worth following in what a secret source returned. */
export const secretsIn = (output: Json.Json, source: SecretSource): Array<string> => {
  const passages = documentsOf(output)
    .flatMap((document) => passagesOf(document))
    .filter(({ field }) => !/^(?:path|sha256|kind)$|(?:^|\.)filePath$/.test(field))
  const lines = passages.flatMap(({ field, text }) => linesOf(field, `${text}\n${decoded(text)}`))
  const found = [
    ...lines.flatMap((line) => inLine(line, source)),
    ...passages.flatMap(({ text }) => credentialsIn(text)),
  ]
  if (source === "marked") return [...new Set(found)].filter((value) => value.length >= SHORTEST_SECRET)
  const names = lines.filter(({ name }) => /(?:name|user|db|database|app|project)$/i.test(name) && !isSecretName(name))
  return worthFollowing(
    found,
    names.flatMap(({ value }) =>
      /^[\w .-]+$/.test(value) && !looksRandom(value) && !looksLikePassphrase(value) ? [value] : [],
    ),
  )
}

/** A long random word soon after a word such as "key", as in "our key for staging is 9c41e7b0d2a84f63b5e1". */
const ANNOUNCED =
  /\b(?:api ?key|key|token|secret|password|credential)s?\b[^.]{0,60}?[\s:="'`]([\w+/-]{20,200}=*)(?![\w+/-]|\.\w)/gi

/** The credentials that a user pasted into a prompt. */
export const secretsInPrompt = (prompt: string): Array<string> => {
  const announced = Array.from(prompt.matchAll(ANNOUNCED), ([all, word = ""]) =>
    /\b(?:commit|sha|hash|id|branch)\b/i.test(all) || /\/[a-z]{3,}\//.test(word) ? "" : word,
  )
  return worthFollowing([...credentialsIn(prompt).filter(looksChosen), ...announced.filter(looksRandom)])
}

const PUBLIC_BLOCK =
  /-----BEGIN ((?:TRUSTED )?CERTIFICATE(?: REQUEST)?|(?:RSA )?PUBLIC KEY|X509 CRL|(?:DH|EC) PARAMETERS)-----[A-Za-z0-9+/=\s]*-----END \1-----/g

/** Whether a text is seen to be only public certificates, comments and ordinary settings. Anything else is in doubt. */
export const isFreeOfSecrets = (text: string): boolean => {
  const rest = text.replace(PUBLIC_BLOCK, "")
  const isPlain = ({ name, value, isSetting }: Line): boolean =>
    isSetting
      ? !looksRandom(name) && (!isSecretName(name) || value === "" || isStandIn(value))
      : /^(?:$|#|;|\/\/|\[[\w .-]+\]$)/.test(value)
  return linesOf("", rest).every(isPlain) && findSecrets(rest).length === 0 && secretsIn(rest, "usual").length === 0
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
