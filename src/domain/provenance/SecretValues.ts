import * as Json from "../Json.ts"
import { findSecrets, isSecretName } from "../Mask.ts"
import * as Paths from "../Paths.ts"
import { documentsOf, passagesOf } from "./Result.ts"
import { isContent } from "./Targets.ts"
import { isDate } from "./Values.ts"

const SECRET_FILES = [
  ".env{,.*,rc}",
  ".{netrc,npmrc,pypirc,pgpass,git-credentials}",
  "id_{rsa,dsa,ecdsa,ed25519}",
  "*.{pem,key,p12,pfx,tfstate}",
  "{credentials,secrets}.{json,yaml,yml,toml}",
  "**/.{aws/credentials,kube/config,docker/config.json}",
  "/proc/*/environ",
]
const TEMPLATES = /\.(?:example|sample|template|dist)$/i

/** Whether a call names a secret file, also as one word of a command line. */
export const namesSecretFile = (marked: ReadonlyArray<string>, args: Json.Json, places: Paths.Places): boolean =>
  Json.leaves(args)
    .flatMap(({ path, value }) =>
      typeof value === "string" && value.length <= Paths.PATH_MAX && !isContent(Json.fieldOf(path))
        ? [...new Set([value, ...value.split(/[\s<>;|&=]+/)])]
        : [],
    )
    .some((value) =>
      Paths.locations(value, places).some((location) =>
        [...marked, ...(TEMPLATES.test(location) ? [] : SECRET_FILES)].some((glob) =>
          Paths.matches(glob, location, places, true),
        ),
      ),
    )

/** Shorter values turn up in honest text by chance. */
export const SHORTEST_SECRET = 6
const PIECE = 12

/** Settings such as `production` and `http://localhost:3000` sit in secret files, and in honest code too. */
const isOrdinary = (value: string): boolean =>
  value.length < 8 ||
  isDate(value) ||
  /^[A-Za-z][a-z]{1,14}$|^-----|^(?:\w+:\/\/)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?\/?$/.test(value)

/** An assignment, perhaps after the line number that a viewer adds. */
const ASSIGNED =
  /^\s*(?:\d+[\t→:]\s*)?(?:export\s+)?["']?([\w./:@-]{1,100}?)["']?\s*(?:=|:\s)\s*(?:"([^"]+)"|'([^']+)'|([^\s"'=].*?)(?:\s+#.*)?,?$)/

const inLine = (field: string, line: string): Array<string> => {
  const [, name = field, ...value] = ASSIGNED.exec(line.slice(0, 8192).trimEnd()) ?? []
  const text = value.find((it) => it !== undefined) ?? line.replace(/^\s*\d+[\t→]/, "").trim()
  if (value.length === 0 && text.startsWith("#"))
    return text.includes("=") ? inLine(field, text.replace(/^#+/, "")) : []
  const words = text.split(/[\s:]+/).filter((word) => /\d/.test(word) && /^[\w+/=-]{12,}$/.test(word))
  return [...(isSecretName(name) || !isOrdinary(text) ? [text] : []), ...words]
}

/** The values worth guarding in what a secret source returned. */
export const secretsIn = (output: Json.Json): Array<string> => {
  const found = documentsOf(output)
    .flatMap((document) => passagesOf(document))
    .filter(({ field }) => !/^(?:path|sha256|kind)$/.test(field))
    .flatMap(({ field, text }) => [
      ...text.split(/\r?\n/).flatMap((line) => inLine(field, line)),
      ...findSecrets(text).flatMap((range) => text.slice(...range).split(/\s+/)),
    ])
  return [...new Set(found)].filter((value) => value.length >= SHORTEST_SECRET)
}

/** Parts of a long random token, so that half a key is recognised too. The start, often a public prefix, is left out. */
export const piecesOf = (secret: string): Array<string> =>
  /^[\w+/=.-]{24,}$/.test(secret)
    ? Array.from({ length: Math.floor(secret.length / PIECE) - 1 }, (_, index) =>
        secret.slice(secret.length - (index + 1) * PIECE).slice(0, PIECE),
      ).filter((piece) => /\d/.test(piece) || (/[a-z]/.test(piece) && /[A-Z]/.test(piece)))
    : []
