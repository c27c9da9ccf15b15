import * as path from "node:path"
import { type Contract, Level } from "../Contract.ts"
import type { Grade } from "../Grade.ts"
import * as Json from "../Json.ts"
import * as Paths from "../Paths.ts"
import { wordsOf } from "../Text.ts"
import type { Kind } from "../Trace.ts"
import * as Values from "./Values.ts"

/** A value that chooses where an effect lands, before its origin is known. */
export interface Candidate {
  readonly argument: string
  readonly kind: Kind
  readonly value: string
  /** A link inside a message, rather than the place that the message goes to. */
  readonly embedded?: boolean | undefined
}

const named =
  (...words: ReadonlyArray<string>) =>
  (field: string): boolean =>
    words.includes(wordsOf(field).at(-1)?.replace(/s$/, "") ?? "")

/** Arguments that carry what is written, not where. */
export const isContent = named(
  "content",
  "text",
  "body",
  "message",
  "description",
  "subject",
  "string",
  "pattern",
  "query",
  "diff",
  "patch",
)
const isPathName = named("path", "filepath", "file", "filename", "dir", "directory", "folder", "cwd")
const isIdName = named(
  "id",
  "to",
  "cc",
  "bcc",
  "recipient",
  "channel",
  "user",
  "username",
  "account",
  "payee",
  "owner",
  "repo",
  "command",
  "cmd",
)
const isUrlName = named("url", "uri", "link", "host", "endpoint")

const kindOf = (field: string, value: string): Kind | undefined => {
  if (value.split(/[,;]/).every((part) => Values.addressOf(part.trim()) !== undefined)) return "address"
  if (isPathName(field) && !value.includes("://")) return "path"
  if (Values.isLink(value) || isUrlName(field)) return "url"
  if (/^(?:\/|~\/|\.\.?\/|file:|[a-z]:\\)|\/\.\.\//i.test(value) && !value.includes("\n")) return "path"
  if (Values.isAccount(value)) return "account"
  // A relative path, such as the `destination` of a move.
  return [/^[\w./-]+$/, /[./]/, /[a-z]/i].every((shape) => shape.test(value)) && !isIdName(field) ? "path" : undefined
}

const candidates = (argument: string, kind: Kind, value: string): Array<Candidate> =>
  (kind === "address" && !Values.addressOf(value) ? value.split(/[,;]/).map((part) => part.trim()) : [value])
    .filter((part) => part !== "")
    .map((part) => ({ argument, kind, value: part }))

/** A map's keys can be targets too, as in `{ "ada@example.com": "write" }`. */
const valuesOf = (value: Json.Json | undefined): Array<string> => {
  if (Json.isList(value)) return value.flatMap(valuesOf)
  if (!Json.isObject(value))
    return value === undefined || value === null || typeof value === "boolean" ? [] : [String(value)]
  return Object.entries(value).flatMap(([key, child]) => [
    ...(Values.keyOf(key).startsWith("id:") ? [] : [key]),
    ...valuesOf(child),
  ])
}

const isNameList = (targets: Grade["targets"]): targets is ReadonlyArray<string> => Array.isArray(targets)

export const declaredTargets = ({ targets = [] }: Grade): Array<readonly [string, Kind | undefined]> =>
  isNameList(targets) ? targets.map((name) => [name, undefined]) : Object.entries(targets)

const declared = (grade: Grade, args: Json.Json): Array<Candidate> =>
  declaredTargets(grade).flatMap(([argument, kind]) => {
    const found =
      argument === "*"
        ? textFields(args).filter(([, value]) => !Values.isDate(value))
        : Json.select(args, argument.split("."))
            .flatMap(valuesOf)
            .map((value) => [argument, value] as const)
    return found.flatMap(([field, value]) => candidates(field, kind ?? kindOf(field, value) ?? "id", value))
  })

const textFields = (args: Json.Json): Array<readonly [field: string, value: string]> =>
  Json.leaves(args).flatMap((leaf) =>
    typeof leaf.value === "string" ? [[Json.fieldOf(leaf.path), leaf.value] as const] : [],
  )

const inferred = (contract: Contract, args: Json.Json): Array<Candidate> =>
  Json.leaves(args).flatMap((leaf) => {
    const field = Json.fieldOf(leaf.path)
    const [value] = valuesOf(leaf.value)
    if (value === undefined || isContent(field)) return []
    // An id matters where a wrong one cannot be put right.
    const kind =
      kindOf(field, value) ?? (contract.reversibility === "irreversible" && isIdName(field) ? "id" : undefined)
    const isDestination = Level.atLeast(contract.level, "L2") || kind === "url"
    return kind !== undefined && isDestination ? candidates(field, kind, value) : []
  })

/** The declared targets or, where none are declared, those that the values' shapes suggest. A local read has none. */
export const targetsOf = (grade: Grade, contract: Contract, args: Json.Json): Array<Candidate> => {
  if (contract.level === "L0") return []
  const direct = grade.targets === undefined ? inferred(contract, args) : declared(grade, args)
  const sends = contract.blast_radius === "external" && (contract.level !== "L1" || grade.targets === undefined)
  const isTarget = new Set(direct.filter(({ kind }) => kind !== "phrase").map(({ value }) => value))
  const links = textFields(sends ? args : null)
    .filter(([, text]) => !isTarget.has(text))
    .flatMap(([argument, text]) =>
      Values.linksIn(text).map((value): Candidate => ({ argument, kind: "url", value, embedded: true })),
    )
    // A search for "socket.io" goes to the search engine, not to that site.
    .filter(({ value }) => contract.level !== "L1" || value.includes("://"))
  return [...new Map([...direct, ...links].map((it) => [JSON.stringify(it), it])).values()]
}

const pathKeys = (value: string, places: Paths.Places): Array<Values.Key> =>
  Paths.readings(value, places).map((reading) => `path:${path.posix.resolve(reading)}`)

/** The keys under which a target may have been seen. */
export const keysOf = ({ kind, value }: Pick<Candidate, "kind" | "value">, places: Paths.Places): Array<Values.Key> => {
  if (kind === "account") return [Values.accountKey(value)]
  if (kind === "url" && value.startsWith("/")) return pathKeys(value, places)
  if (kind === "url" && Values.linkOf(value) !== undefined) return [`url:${Values.linkOf(value)}`]
  return kind === "path" ? pathKeys(value, places) : [Values.keyOf(value)]
}

/** The keys of a text's values as paths, for those that could be one. */
export const pathKeysIn = (values: ReadonlyArray<string>, places: Paths.Places): Array<Values.Key> =>
  [...new Set(values)]
    .filter((value) => /[./]/.test(value) && value.length <= Paths.PATH_MAX)
    .flatMap((value) => pathKeys(value, places))

/** All that a call says besides where it goes. */
export const textBeside = (targets: ReadonlyArray<Candidate>, args: Json.Json): string => {
  const isTarget = new Set(targets.filter(({ kind }) => kind !== "phrase").map(({ value }) => value))
  return Json.leaves(args)
    .flatMap(({ value }) => valuesOf(value))
    .filter((text) => !isTarget.has(text))
    .join("\n")
}
