import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { messageOf } from "../Errors.ts"
import type { ClaimDraft, Extractor } from "../Extractor.ts"
import * as Json from "../Json.ts"
import { Predicate } from "./Belief.ts"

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

const isMcpResult = Schema.is(
  Schema.Struct({
    content: Schema.Array(Schema.Struct({ type: Schema.String })),
    structuredContent: Schema.optional(Json.Json),
  }),
)
const parseJson = Schema.decodeUnknownOption(Schema.parseJson(Json.Json))

const asLines = (leaves: ReadonlyArray<Json.Leaf>): string =>
  leaves
    .filter(({ value }) => value !== null && value !== "")
    .map(({ path, value }) => (path.length === 0 ? `${value}` : `${path.join(".")}: ${value}`))
    .join("\n")

const blockText = (block: Json.Json): string => {
  const [text] = [["text"], ["resource", "text"]].flatMap((field) => Json.select(block, field)).filter((it) => it)
  const isBinary = ({ path }: Json.Leaf): boolean => ["type", "mimeType", "data", "blob"].includes(`${path.at(-1)}`)
  return typeof text === "string" ? text : asLines(Json.leaves(block).filter((leaf) => !isBinary(leaf)))
}

/** What a result said: one text for each MCP block, and one for any other shape. */
const textsOf = (output: Json.Json): Array<string> => {
  if (!isMcpResult(output)) return [asLines(Json.leaves(output))]
  const blocks = output.content.map(blockText)
  const structured = output.structuredContent ?? null
  const isRepeated =
    structured === null ||
    blocks.some((text) => Option.exists(parseJson(text), (it) => Json.canonical(it) === Json.canonical(structured)))
  const said = new Set<unknown>([...blocks, ...output.content.map(({ type }) => type)])
  return [...blocks, isRepeated ? "" : asLines(Json.leaves(structured).filter(({ value }) => !said.has(value)))]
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
