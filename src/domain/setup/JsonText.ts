import * as Either from "effect/Either"
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser"
import * as Json from "../shared/Json.ts"

/*
 * Edits to JSON with comments. jsonc-parser's own `modify` lays out the lines around an edit anew and can drop a comment.
 * These touch nothing else, and `remove` takes back exactly what `append` or `prepend` put in.
 */

const treeOf = (text: string, errors: Array<ParseError> = []): Node | undefined =>
  parseTree(text.replace(/^\uFEFF/, " "), errors, { allowTrailingComma: true, allowEmptyContent: true })

/** A file with nothing in it counts as an empty object. */
export const parse = (text: string): Either.Either<Json.JsonObject, string> =>
  Either.gen(function* () {
    const errors: Array<ParseError> = []
    const value: Json.Json = yield* Either.try({
      try: () => {
        const tree = treeOf(text, errors)
        return tree === undefined ? {} : getNodeValue(tree)
      },
      catch: () => "it is nested too deeply",
    })
    const [error] = errors
    if (error === undefined) return Json.isObject(value) ? value : yield* Either.left("it is not a JSON object")
    const line = text.slice(0, error.offset).split("\n").length
    return yield* Either.left(`line ${line} is not JSON (${printParseErrorCode(error.error)})`)
  })

export const at = (value: Json.Json | undefined, path: Json.JsonPath): Json.Json | undefined =>
  path.reduce<Json.Json | undefined>((parent, key) => {
    if (Json.isList(parent)) return parent[Number(key)]
    return Json.isObject(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined
  }, value)

/** Of two equal keys the last counts, as it does for the program that reads the file. */
const find = (text: string, path: Json.JsonPath): Node | undefined =>
  path.reduce<Node | undefined>(
    (parent, key) =>
      parent?.type === "array"
        ? parent.children?.[Number(key)]
        : parent?.children?.findLast(({ children }) => children?.[0]?.value === key)?.children?.[1],
    treeOf(text),
  )

const nodeAt = (text: string, path: Json.JsonPath): Node => {
  const node = find(text, path)
  if (node === undefined) throw new RangeError(`There is nothing at ${path.join(".")}`)
  return node
}

export const has = (text: string, path: Json.JsonPath): boolean => find(text, path) !== undefined

/** With not even a comment in it. */
export const isEmpty = (text: string, path: Json.JsonPath): boolean => {
  const node = find(text, path)
  return node !== undefined && /^[[{]\s*[\]}]$/.test(text.slice(node.offset, endOf(node)))
}

const endOf = (node: Node): number => node.offset + node.length
const splice = (text: string, start: number, end: number, insert = ""): string =>
  text.slice(0, start) + insert + text.slice(end)
const newlineOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n")
const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1))?.[0] ?? ""

/** Where the comma is between two places that have only blanks and comments besides. */
const commaIn = (text: string, start: number, end: number): number | undefined => {
  const found = text
    .slice(start, end)
    .replace(/\/\/[^\r\n]*|\/\*.*?\*\//gs, (comment) => " ".repeat(comment.length))
    .indexOf(",")
  return found === -1 ? undefined : start + found
}

export const oneLine = (value: Json.Json): string => {
  if (Json.isList(value)) return `[${value.map(oneLine).join(", ")}]`
  if (!Json.isObject(value)) return JSON.stringify(value)
  const members = Object.entries(value).map(([key, child]) => `${JSON.stringify(key)}: ${oneLine(child)}`)
  return members.length === 0 ? "{}" : `{ ${members.join(", ")} }`
}

export const replace = (text: string, path: Json.JsonPath, value: Json.Json): string => {
  const node = nodeAt(text, path)
  return splice(text, node.offset, endOf(node), oneLine(value))
}

export const rename = (text: string, path: Json.JsonPath, key: string): string => {
  const old = nodeAt(text, path).parent?.children?.[0]
  return old === undefined ? text : splice(text, old.offset, endOf(old), JSON.stringify(key))
}

/** Adds an item to a list or, with a `key`, a member to an object. */
export const append = (source: string, path: Json.JsonPath, value: Json.Json, key?: string): string => {
  const newline = newlineOf(source)
  const text = has(source, []) ? source : `{}${newline}${source.replace(/^\uFEFF/, "")}`
  const parent = nodeAt(text, path)
  const item = `${key === undefined ? "" : `${JSON.stringify(key)}: `}${oneLine(value)}`
  const close = endOf(parent) - 1
  const end = text.slice(0, close).trimEnd().length
  const isTall = text.slice(parent.offset, close).includes("\n")
  const last = parent.children?.at(-1)
  if (last === undefined) {
    if (key === undefined && !isTall) return splice(text, end, end, item)
    const indent = newline + indentAt(text, parent.offset)
    const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  "
    return splice(text, end, isTall ? end : close, `${indent}${step}${item}${isTall ? "" : indent}`)
  }
  const lead = isTall ? newline + indentAt(text, last.offset) : " "
  if (commaIn(text, endOf(last), close) !== undefined) return splice(text, end, end, `${lead}${item},`)
  return splice(splice(text, end, end, lead + item), endOf(last), endOf(last), ",")
}

/** Adds an item at the head of a list. */
export const prepend = (text: string, path: Json.JsonPath, value: Json.Json): string => {
  const list = nodeAt(text, path)
  const first = list.children?.[0]
  if (first === undefined) return append(text, path, value)
  const start = list.offset + 1
  return /^\s*\n/.test(text.slice(start, first.offset))
    ? splice(text, start, start, `${newlineOf(text)}${indentAt(text, first.offset)}${oneLine(value)},`)
    : splice(text, first.offset, first.offset, `${oneLine(value)}, `)
}

export const remove = (text: string, path: Json.JsonPath): string => {
  const value = nodeAt(text, path)
  const node = value.parent?.type === "property" ? value.parent : value
  const parent = nodeAt(text, path.slice(0, -1))
  const siblings = parent.children ?? []
  const index = siblings.findIndex(({ offset }) => offset === node.offset)
  const [previous, next] = [siblings[index - 1], siblings[index + 1]]
  const after = commaIn(text, endOf(node), next?.offset ?? endOf(parent) - 1)
  const before = after === undefined && previous !== undefined ? commaIn(text, endOf(previous), node.offset) : undefined
  const rest = after === undefined ? text : splice(text, after, after + 1)
  const [head, tail] = [rest.slice(0, node.offset), rest.slice(endOf(node))]
  const endsLine = /^[ \t]*\r?\n/.test(tail)
  // Without the line break before it, what follows would become part of that comment.
  const followsComment = /\/\/.*\s*$/.test(head.slice(previous === undefined ? parent.offset : endOf(previous)))
  const keepsLead = !endsLine && (next !== undefined || followsComment)
  const joined = keepsLead ? head + tail.replace(/^ /, "") : head.replace(/\r?\n[ \t]*$| $/, "") + tail
  const removed = before === undefined ? joined : splice(joined, before, before + 1)
  return isEmpty(removed, path.slice(0, -1))
    ? replace(removed, path.slice(0, -1), parent.type === "array" ? [] : {})
    : removed
}
