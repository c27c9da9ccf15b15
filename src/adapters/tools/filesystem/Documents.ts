import * as path from "node:path"
import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import type { ClaimDraft } from "../../../domain/memory/Extractor.ts"
import * as Json from "../../../domain/shared/Json.ts"
import { shorten } from "../../../domain/shared/Text.ts"

export const Kind = Schema.Literal("package_json", "markdown", "source")
export type Kind = typeof Kind.Type

export const kindOf = (file: string): Kind => {
  if (path.basename(file).toLowerCase() === "package.json") return "package_json"
  return /\.(?:md|mdx|markdown)$/i.test(file) ? "markdown" : "source"
}

/** Where a file can have many of a thing, the relation names which one, so that they do not contradict each other. */
interface Finding {
  readonly says: string
  readonly relation: string
  readonly object: string | true
}

const MAX_TEXT = 300

const tidy = (text: string): string => shorten(text.replace(/\s+/g, " ").trim(), MAX_TEXT)

const stringsIn = (value: Json.Json | undefined): Array<[string, string]> =>
  Object.entries(value !== undefined && Json.isObject(value) ? value : {}).flatMap(([key, child]) =>
    typeof child === "string" ? [[tidy(key), tidy(child)]] : [],
  )

const MANIFEST_FIELDS = ["name", "version", "description", "license"]
const MANIFEST_TABLES = {
  scripts: "script",
  engines: "engine",
  dependencies: "dependency",
  peerDependencies: "peer dependency",
  devDependencies: "development dependency",
}

const inManifest = (text: string): Array<Finding> => {
  const manifest: Json.Json = Either.getOrNull(Either.try(() => JSON.parse(text)))
  if (!Json.isObject(manifest)) return []
  return [
    ...stringsIn(manifest)
      .filter(([key]) => MANIFEST_FIELDS.includes(key))
      .map(([key, object]) => ({ says: `gives the package's ${key} as "${object}"`, relation: key, object })),
    ...Object.entries(MANIFEST_TABLES).flatMap(([table, noun]) =>
      stringsIn(manifest[table]).map(([key, object]) => ({
        says: `gives the ${noun} ${key} as "${object}"`,
        relation: `${table}:${key}`,
        object,
      })),
    ),
  ]
}

const FENCE = /^\s*(`{3,}|~{3,}) *(\w*)/
const SCRIPT_LANGUAGES = ["sh", "bash", "zsh", "shell"]
const PROMPT = /^\s*\$ /

const heading = (text: string): Finding => ({
  says: `has the heading "${tidy(text)}"`,
  relation: `heading:${tidy(text)}`,
  object: true,
})

/** In a script every line but a comment is a command. In any other block, only a line with a prompt is. */
const commandsIn = (language: string, lines: ReadonlyArray<string>): Array<Finding> => {
  const joined = lines.join("\n").replaceAll("\\\n", " ").split("\n")
  const prompted = joined.filter((line) => PROMPT.test(line))
  return (prompted.length > 0 || !SCRIPT_LANGUAGES.includes(language.toLowerCase()) ? prompted : joined)
    .map((line) => tidy(line.replace(PROMPT, "")))
    .filter((command) => command !== "" && !command.startsWith("#"))
    .map((command) => ({ says: `shows the command "${command}"`, relation: `command:${command}`, object: true }))
}

const inMarkdown = (text: string): Array<Finding> => {
  const found: Array<Array<Finding>> = []
  let block: { readonly fence: string; readonly language: string; readonly lines: Array<string> } | undefined
  let paragraph = ""
  for (const line of text.replace(/^---\n.*?\n---\n/s, "").split("\n")) {
    const [, fence, language = ""] = FENCE.exec(line) ?? []
    const [, title] = /^ {0,3}#{1,6}[ \t](.*)/.exec(line) ?? []
    if (block !== undefined && fence?.startsWith(block.fence) && language === "") {
      found.push(commandsIn(block.language, block.lines))
      block = undefined
    } else if (block !== undefined) block.lines.push(line)
    else if (fence !== undefined) block = { fence, language, lines: [] }
    else if (title !== undefined) found.push([heading(tidy(title).replace(/ #+$/, ""))])
    else if (paragraph !== "" && /^(?:=+|--+)$/.test(line.trim())) found.push([heading(paragraph)])
    paragraph = fence === undefined && /^ {0,3}[\p{L}\p{N}]/u.test(line) ? line : ""
  }
  return found.flat()
}

// Top-level functions of JavaScript and TypeScript, Python, Go and Rust. Each match ends at the opening parenthesis.
const DECLARATION =
  /^(?:export (?:default )?|pub(?:\(\w+\))? )?(?:(?:async )?(?:function\*?|def|func|fn) (?<named>[\w$]+)|const (?<arrow>[\w$]+) = (?:async )?)(?:<[^(\n]{0,200}>)? ?\(/gm

const parametersAt = (text: string, start: number): { readonly list: string; readonly end: number } | undefined => {
  let depth = 1
  for (let end = start; end < Math.min(text.length, start + 2 * MAX_TEXT); end++) {
    if (text[end] === "(") depth++
    if (text[end] === ")" && --depth === 0) return { list: tidy(text.slice(start, end)).replace(/,$/, ""), end }
  }
  return undefined
}

const inSource = (text: string): Array<Finding> =>
  Array.from(text.replace(/^[ \t]*\/\*.*?(?:\*\/|(?!.))/gms, "").matchAll(DECLARATION)).flatMap((match) => {
    const { named, arrow } = match.groups ?? {}
    const parameters = parametersAt(match.input, match.index + match[0].length)
    if (parameters === undefined) return []
    const after = match.input.slice(parameters.end + 1, parameters.end + MAX_TEXT)
    if (arrow !== undefined && !/^(?::[^\n]*)? ?=>/.test(after)) return []
    const name = tidy(named ?? arrow ?? "")
    const signature = `${name}(${parameters.list})`
    return [{ says: `declares the function ${signature}`, relation: `function:${name}`, object: signature }]
  })

const READERS: Readonly<Record<Kind, (text: string) => Array<Finding>>> = {
  package_json: inManifest,
  markdown: inMarkdown,
  source: inSource,
}

export interface Document {
  readonly path: string
  readonly kind: Kind
  readonly contents: string
}

/** What a file says, each claim citing it. Someone wrote the file, so none of this is an observation. */
export const claims = ({ path, kind, contents }: Document): ReadonlyArray<ClaimDraft> => {
  const findings = READERS[kind](contents.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n"))
  return Object.values(Arr.groupBy(findings, ({ relation }) => relation)).map(([{ says, ...predicate }]) => ({
    statement: `${path} ${says}`,
    predicate: { subject: path, ...predicate },
    quality: "external_document",
    source: path,
  }))
}
