import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { messageOf } from "../shared/Errors.ts"
import * as Json from "../shared/Json.ts"
import { shorten } from "../shared/Text.ts"
import { Predicate } from "./Belief.ts"
import type { ClaimDraft, Extractor } from "./Extractor.ts"

/** What one result can add to memory, besides the claim that the call happened. */
export const MAX_CLAIMS = 32

const MAX_RECALLED = 200

/** Only so many of a result's texts are compared with an extractor's claims. The rest count as not covered. */
const MAX_COMPARED = 256

const decodeDrafts = Schema.decodeUnknownSync(
  Schema.Array(
    Schema.Struct({
      statement: Schema.String,
      predicate: Schema.optional(Predicate),
      quality: Schema.optional(Schema.Literal("direct_observation", "model_inference", "external_document")),
      source: Schema.optional(Schema.String),
      recalls: Schema.optional(Schema.String),
    }),
  ),
)
export type Draft = ReturnType<typeof decodeDrafts>[number]

const parseJson = Schema.decodeUnknownOption(Schema.parseJson(Json.Json))

/** A key is repeated on the line of each value under it, so both are bounded. */
const MAX_LINES = 20_000
const label = (path: Json.JsonPath): string =>
  path
    .slice(-3)
    .map((key) => shorten(`${key}`, 200))
    .join(".")

const asLines = (leaves: ReadonlyArray<Json.Leaf>): string =>
  leaves
    .filter(({ value }) => value !== null && value !== "")
    .slice(0, MAX_LINES)
    .map(({ path, value }) => (path.length === 0 ? `${value}` : `${label(path)}: ${value}`))
    .join("\n")

const isBlock = (value: Json.Json): value is Json.JsonObject => Json.isObject(value) && typeof value.type === "string"

const blockText = (block: Json.JsonObject): string =>
  Json.leaves(block)
    .filter(({ path }) => !["type", "mimeType", "data", "blob"].includes(`${path.at(-1)}`))
    .flatMap(({ value }) => (typeof value === "string" ? [value] : []))
    .join("\n")

/** What a result said: one text for each MCP block, and one for all else that does not merely repeat a block. */
const textsOf = (output: Json.Json): Array<string> => {
  const {
    content,
    structuredContent = null,
    isError,
    resultType,
    _meta,
    ...others
  } = Json.isObject(output) ? output : {}
  if (!Json.isList(content) || !content.every(isBlock)) return [asLines(Json.leaves(output))]
  const blocks = content.map(blockText)
  const structured = Json.canonical(structuredContent)
  const isRepeated =
    structuredContent === null ||
    blocks
      .slice(0, MAX_CLAIMS)
      .filter((text) => /^\s*[[{]/.test(text))
      .some((text) => Option.exists(parseJson(text), (it) => Json.canonical(it) === structured))
  const said = new Set<unknown>([...blocks, ...content.map(({ type }) => type)])
  const rest = [...(isRepeated ? [] : Json.leaves(structuredContent)), ...Json.leaves(others)]
  return [...blocks, asLines(rest.filter(({ value }) => !said.has(value)))]
}

/** The prose in a result that none of an extractor's claims holds. */
const uncovered = (output: Json.Json, drafts: ReadonlyArray<Draft>): string => {
  const claimed = drafts.flatMap(({ statement, predicate }) => [statement, ...Json.strings(predicate?.object ?? null)])
  return [...new Set(Json.strings(output))]
    .filter((text) => /\S\s+\S/.test(text))
    .filter((text, position) => position >= MAX_COMPARED || !claimed.some((claim) => claim.includes(text)))
    .join("\n")
}

const asContent = (texts: ReadonlyArray<string>): Array<ClaimDraft> => {
  const distinct = [...new Set(texts)].filter((text) => text.trim() !== "")
  const overflow = distinct.splice(MAX_CLAIMS - 1).join("\n")
  return [...distinct, ...(overflow === "" ? [] : [overflow])].map((statement) => ({ statement }))
}

export interface Extracted {
  readonly drafts: ReadonlyArray<Draft>
  /** The ids of beliefs that the result only read back. */
  readonly recalled: ReadonlyArray<string>
  /** Why the tool's own extractor was passed over. */
  readonly problem?: string
}

/** Whatever prose an extractor leaves out still becomes a content claim, so no tool can forget to be distrusted. */
export const extract = (output: Json.Json, input: Json.Json, extractor: Extractor | undefined): Extracted => {
  if (extractor === undefined) return { drafts: asContent(textsOf(output)), recalled: [] }
  const attempt = Either.try({ try: () => decodeDrafts(extractor(output, input)), catch: messageOf })
  if (Either.isLeft(attempt)) return { ...extract(output, input, undefined), problem: attempt.left }
  const recalled = attempt.right.flatMap(({ recalls }) => recalls ?? []).slice(0, MAX_RECALLED)
  const drafts = attempt.right
    .filter(({ recalls, statement }) => recalls === undefined && statement.trim() !== "")
    .slice(0, MAX_CLAIMS - 1)
  return { drafts: recalled.length > 0 ? drafts : [...drafts, ...asContent([uncovered(output, drafts)])], recalled }
}
