import * as Either from "effect/Either"
import type { Grade } from "../kernel/Grade.ts"
import * as Json from "../shared/Json.ts"
import { wildcard } from "../shared/Text.ts"
import { type FieldReader, rowsOf } from "./TableRows.ts"
import * as Values from "./Values.ts"

/** Text that is JSON from end to end counts as structured. JSON inside a field stays text. */
const parsed = (text: string): Json.Json =>
  /^\s*[[{]/.test(text)
    ? Either.try((): Json.Json => JSON.parse(text)).pipe(
        Either.filterOrLeft(
          (value) => !Json.isDeeperThan(value, Json.MAX_DEPTH),
          () => undefined,
        ),
        Either.getOrElse(() => text),
      )
    : text

const blockText = (block: Json.Json): Json.Json | undefined =>
  Json.isObject(block) ? (block.text ?? (Json.isObject(block.resource) ? block.resource.text : block.uri)) : undefined

/** What the agent reads of an output, without MCP's wrapping. */
export const documentsOf = (output: Json.Json): Array<Json.Json> => {
  if (typeof output === "string") return [parsed(output)]
  const blocks = Json.isObject(output) && Json.isList(output.content) ? output.content : undefined
  if (
    !Json.isObject(output) ||
    blocks === undefined ||
    !blocks.every((block) => Json.isObject(block) && "type" in block)
  )
    return [output]
  const texts = blocks.map(blockText).flatMap((text) => (typeof text === "string" ? [parsed(text)] : []))
  return output.structuredContent === undefined ? texts : [...texts, output.structuredContent]
}

export interface Passage {
  readonly field: string
  readonly text: string
}

/** Keys that are no mere field names are text too: a server may key a map by names that anyone can choose. */
const isFieldName = (key: string): boolean => /^[a-z_]{1,40}\d{0,3}$/i.test(key)

/** Every piece of text in a value. */
export const passagesOf = (value: Json.Json, field = ""): Array<Passage> => {
  if (Json.isList(value)) return value.flatMap((child) => passagesOf(child, field))
  if (!Json.isObject(value))
    return typeof value === "string" || typeof value === "number" ? [{ field, text: String(value) }] : []
  return Object.entries(value).flatMap(([key, child]) =>
    isFieldName(key)
      ? passagesOf(child, field === "" ? key : `${field}.${key}`)
      : [{ field, text: key }, ...passagesOf(child, field)],
  )
}

/** The field name that stands for an item that is a bare value, as in a list of names. */
const ITSELF = "."

const fieldsOf = ({ records = [], authored = [], links = [], author }: Grade): Array<string> =>
  [...records, ...authored, ...links, ...(author === undefined ? [] : [author])].map(
    (field) => field.split(".")[0] ?? "",
  )

/** The outermost things that have a declared field. Nothing below an item is one, whatever it looks like. */
const itemsOf = (value: Json.Json, fields: ReadonlyArray<string>): Array<Json.Json> => {
  if (Json.isList(value)) return [...value]
  if (!Json.isObject(value) || fields.some((field) => Object.hasOwn(value, field))) return [value]
  return Object.values(value)
    .filter((child) => typeof child === "object")
    .flatMap((child) => itemsOf(child, fields))
}

const readerOf =
  (item: Json.Json): FieldReader =>
  (field) =>
    Json.select(item, field === ITSELF ? [] : field.split("."), "exact")

const valuesAt = (item: FieldReader, fields: ReadonlyArray<string> = []): Array<string> =>
  fields
    .flatMap((field) => item(field))
    .flatMap((value) => (typeof value === "string" || typeof value === "number" ? [String(value)] : []))

export const isListed = (patterns: ReadonlyArray<string>, value: string): boolean => {
  const address = Values.addressOf(value.trim())
  // Only one plain address can fit a pattern for addresses: "x@evil.example, y@ours.example" must not.
  return patterns.some(
    (pattern) =>
      (address !== undefined || !value.includes("@")) && wildcard(Values.fold(pattern), address ?? Values.fold(value)),
  )
}

/** One mail, message, contact or file of a result. */
export interface Item {
  /** Whole values that no outsider can have chosen. */
  readonly records: ReadonlyArray<string>
  /** Links that a trusted author wrote. */
  readonly links: ReadonlyArray<string>
  /** Its author, where the policy does not trust them. */
  readonly outsider: string | undefined
}

export const itemsIn = (output: Json.Json, grade: Grade, trustedAuthors: ReadonlyArray<string>): Array<Item> => {
  const fields = fieldsOf(grade)
  const authorField = grade.author === undefined ? [] : [grade.author]
  const chosen = [...authorField, ...(grade.authored ?? [])]
  return (fields.length === 0 ? [] : documentsOf(output))
    .flatMap((document) => rowsOf(document) ?? itemsOf(document, fields).map(readerOf))
    .map((item) => {
      const authors = valuesAt(item, authorField)
      const trusted = authors.length > 0 && authors.every((author) => isListed(trustedAuthors, author))
      const systemFilled = (grade.records ?? []).filter((field) => !chosen.includes(field))
      return {
        records: valuesAt(item, trusted ? [...systemFilled, ...chosen] : systemFilled),
        links: trusted || grade.author === undefined ? valuesAt(item, grade.links).flatMap(Values.linksIn) : [],
        outsider: trusted || authors.length !== 1 ? undefined : authors[0],
      }
    })
}
