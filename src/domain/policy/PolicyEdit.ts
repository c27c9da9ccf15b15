/** Adds items to the lists of a policy by inserting text, so that its comments, layout and line ends stay as they are. */

import * as Either from "effect/Either"
import * as Yaml from "yaml"
import * as Json from "../shared/Json.ts"

/** One more item for the list at `path`, such as `["permissions", "read"]`. */
export interface Addition {
  readonly path: ReadonlyArray<string>
  readonly item: Json.Json
}

const withItem = (value: Json.Json | undefined, { path: [key, ...rest], item }: Addition): Json.Json => {
  if (key === undefined) return [...(Json.isList(value) ? value : []), item]
  const map = Json.isObject(value) ? value : {}
  return { ...map, [key]: withItem(map[key], { path: rest, item }) }
}

export const applied = (policy: Json.Json, additions: ReadonlyArray<Addition>): Json.Json =>
  additions.reduce(withItem, policy)

/** Text is always quoted, which keeps it on one line and gives it one meaning in a block and in brackets. */
const inline = (value: Json.Json): string => {
  if (Json.isList(value)) return `[${value.map(inline).join(", ")}]`
  if (!Json.isObject(value)) return JSON.stringify(value)
  const keyOf = (key: string): string => (/^[a-z][a-z_]*$/.test(key) ? key : JSON.stringify(key))
  return `{ ${Object.entries(value)
    .map(([key, child]) => `${keyOf(key)}: ${inline(child)}`)
    .join(", ")} }`
}

const blockLines = (value: Json.Json): Array<string> =>
  Json.isObject(value)
    ? Object.entries(value).flatMap(([key, child]) => [`${key}:`, ...blockLines(child).map((line) => `  ${line}`)])
    : (Json.isList(value) ? value : [value]).map((item) => `- ${inline(item)}`)

/** The additions alone, as lines of YAML. */
export const linesOf = (additions: ReadonlyArray<Addition>): Array<string> => blockLines(applied({}, additions))

const lastValue = (items: ReadonlyArray<unknown>): unknown => {
  const last = items.at(-1)
  return Yaml.isPair(last) ? (last.value ?? last.key) : last
}

/** Where a node's own text ends, before any comment that follows it. */
const endOf = (node: unknown): number => {
  if (Yaml.isCollection(node) && !node.flow) return endOf(lastValue(node.items))
  return (Yaml.isNode(node) ? node.range?.[1] : undefined) ?? 0
}

const inserted = (text: string, node: unknown, { path, item }: Addition): string => {
  const [key, ...rest] = path
  const child = key !== undefined && Yaml.isMap(node) ? node.get(key, true) : undefined
  if (child !== undefined) return inserted(text, child, { path: rest, item })
  if (!Yaml.isCollection(node) || !node.range) return text
  const [start] = node.range
  const value = withItem(undefined, { path, item })
  const insert = (at: number, more: string): string => text.slice(0, at) + more + text.slice(at)
  if (node.flow) {
    const member = JSON.stringify(value).slice(1, -1)
    return node.items.length === 0 ? insert(start + 1, member) : insert(endOf(lastValue(node.items)), `, ${member}`)
  }
  const newline = text.includes("\r\n") ? "\r\n" : "\n"
  const indent = /^\uFEFF?( *)/.exec(text.slice(text.lastIndexOf("\n", start) + 1))?.[1] ?? ""
  const lines = blockLines(value).map((line) => indent + line)
  // The signature stays the last line.
  const isSignature = (it: unknown): boolean => Yaml.isPair(it) && String(it.key) === "signature"
  const items = node.items.length > 1 && isSignature(node.items.at(-1)) ? node.items.slice(0, -1) : node.items
  const lineEnd = text.indexOf("\n", endOf(lastValue(items)) - 1)
  return lineEnd === -1
    ? `${text}${newline}${lines.join(newline)}${newline}`
    : insert(lineEnd + 1, lines.join(newline) + newline)
}

const parsed = (text: string): Json.Json | undefined =>
  Either.getOrUndefined(Either.try((): Json.Json => Yaml.parse(text, { logLevel: "error" })))

/** Undefined if the result would not mean the old policy with these additions, as when an alias shares a list. */
export const withAdditions = (text: string, additions: ReadonlyArray<Addition>): string | undefined => {
  const edited = additions.reduce((before, it) => inserted(before, Yaml.parseDocument(before).contents, it), text)
  return Json.canonical(parsed(edited)) === Json.canonical(applied(parsed(text) ?? null, additions))
    ? edited
    : undefined
}
