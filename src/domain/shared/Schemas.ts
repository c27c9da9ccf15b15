import * as Arr from "effect/Array"
import * as ParseResult from "effect/ParseResult"
import * as Schema from "effect/Schema"
import { nearest, shorten } from "./Text.ts"

/** One of a few fixed words, in any letter case. */
export const Keyword = <const Words extends Arr.NonEmptyReadonlyArray<string>>(
  ...words: Words
): Schema.Schema<Words[number], string> =>
  Schema.transformOrFail(
    Schema.String.annotations({ jsonSchema: { type: "string", enum: [...words] } }),
    Schema.Literal(...words),
    {
      strict: false,
      decode: (text, _options, ast) =>
        ParseResult.fromOption(
          Arr.findFirst(words, (word) => word.toLowerCase() === text.toLowerCase()),
          () => new ParseResult.Type(ast, text, `"${text}" is not one of ${words.join(", ")}`),
        ),
      encode: ParseResult.succeed,
    },
  )

/** A list that may be written as its only item. An empty one is refused: a rule with it would never apply. */
export const OneOrMore = <A, I>(item: Schema.Schema<A, I>): Schema.Schema<ReadonlyArray<A>, I | ReadonlyArray<I>> =>
  Schema.transform(
    Schema.Union(Schema.Array(item).pipe(Schema.minItems(1)), item),
    Schema.Array(Schema.typeSchema(item)),
    { strict: false, decode: Arr.ensure, encode: (items) => items },
  )

export interface Problem {
  readonly path: ReadonlyArray<PropertyKey>
  readonly message: string
}

/** People who write YAML are not helped by a TypeScript type. */
const inWords = (message: string): string =>
  message.replace(
    /^Expected (?:(ReadonlyArray<)|\{ ).*?, actual (?=[^,]*$|["[{])/s,
    (_, list) => `Expected a ${list ? "list" : "map"}, actual `,
  )

/** The one issue worth showing: an unknown key if there is any, else the deepest. A union reports every branch. */
export const problemOf = (error: ParseResult.ParseError): Problem => {
  const issues = ParseResult.ArrayFormatter.formatErrorSync(error)
  const unknownKey = issues.find((issue) => issue._tag === "Unexpected")
  if (unknownKey !== undefined) {
    const key = String(unknownKey.path.at(-1))
    const valid = Array.from(unknownKey.message.matchAll(/"([^"]+)"/g), ([, name = ""]) => name)
    const hint = valid.length === 0 ? "" : `; the nearest valid key is "${nearest(key, valid)}"`
    return { path: unknownKey.path, message: `unknown key "${key}"${hint}` }
  }
  const rank = (issue: ParseResult.ArrayFormatterIssue): number =>
    2 * issue.path.length + (issue._tag === "Type" ? 0 : 1)
  const { path, message } = issues.reduce((best, issue) => (rank(issue) > rank(best) ? issue : best))
  return { path, message: `${path.length === 0 ? "" : `${path.join(".")}: `}${shorten(inWords(message), 300)}` }
}

export const describe = (error: ParseResult.ParseError): string => problemOf(error).message
