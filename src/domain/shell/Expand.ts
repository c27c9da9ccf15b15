import { forEachChild, type ParameterExpansionPart, parse, type SyntaxNode, type Word, type WordPart } from "unbash"
import { merge } from "./Scope.ts"
import { apart, raise, type Shell } from "./Shell.ts"
import { withTemporaryFolder } from "./Temporary.ts"
import { isOneVariable, unlessPrinted } from "./Unprinted.ts"
import { assign, calculate, lookUp } from "./Variables.ts"
import { ANY, DEEP, fromGlob, isLiteral, isUnknown, literal, NUMBER, ONE, STAR, UNKNOWN } from "./Word.ts"

/** Ends a word, inside the text of an expansion or an array. */
export const BREAK = "\uFDD6"
/** Shows that quotes were there, so that an empty word still counts. */
const QUOTED = "\uFDD7"

/** `[[ -n $X ]]`, `[[ -z $X ]]` and `[[ $X ]]`. */
const isPresenceTest = (node: SyntaxNode): boolean => node.type === "TestUnary" && /^-[nz]$/.test(node.operator)

/** Judges the substitutions anywhere inside a node whose value is not needed. */
export const visit = (shell: Shell, node: SyntaxNode): void =>
  forEachChild(node, (child) => {
    if (child.type === "Script") apart(shell, () => shell.walk(child, UNKNOWN))
    else if (child.type === "Word")
      unlessPrinted(shell, isPresenceTest(node) && isOneVariable(child), () => textOf(shell, child))
    else if (/^(?:Simple|Parameter|Arithmetic)Expansion$/.test(child.type)) partText(shell, child as WordPart, true)
    else visit(shell, child)
  })

/** `${name%.ts}` and the like, where a glob's fixed end is all that goes. */
const trimmed = (value: string, operator: string, pattern: string): string => {
  if (isUnknown(value) || isUnknown(pattern)) return UNKNOWN
  if (operator === "##" && pattern === `${STAR}/`) return value.slice(value.lastIndexOf("/") + 1)
  if (operator === "%" && (pattern === `/${STAR}` || pattern === `.${STAR}`)) {
    const at = value.lastIndexOf(pattern.charAt(0))
    return at !== -1 && isLiteral(value.slice(at)) ? value.slice(0, at) : UNKNOWN
  }
  if (!isLiteral(pattern)) return UNKNOWN
  if (operator.startsWith("%") && value.endsWith(pattern)) return value.slice(0, value.length - pattern.length)
  if (operator.startsWith("#") && value.startsWith(pattern)) return value.slice(pattern.length)
  return isLiteral(value) ? value : UNKNOWN
}

const parameter = (shell: Shell, part: ParameterExpansionPart): string => {
  const { parameter: name, prefix, index, operation } = part
  const isWhole = index?.text === "@"
  if (index !== undefined && !isWhole) calculate(shell, index.text)
  if (operation?.type === "Slice") calculate(shell, `${operation.offset.text} ${operation.length?.text ?? ""}`)
  if ((prefix === "!" && !isWhole) || operation?.type === "Transform" || operation?.type === "Unknown") {
    raise(shell, "unclear", `${part.text.slice(0, 40)} expands to something that cannot be known before it runs`)
  }
  const before = shell.scope
  visit(shell, part)
  if (prefix === "#") return NUMBER
  // It shows only whether the variable is set.
  if (operation?.type === "Default" && operation.operator.endsWith("+")) return UNKNOWN
  const isDefaultFolder = /^\$\{(?:TMPDIR|TMP|TEMP|RUNNER_TEMP):?-(?:\/private|\/var)?\/tmp\/?\}$/.test(part.text)
  if (isDefaultFolder && !shell.scope.variables.has(name)) return "/tmp"
  const whole = lookUp(shell, name)
  const value = isWhole || name === "@" ? whole : (whole.split(BREAK)[0] ?? "")
  if (prefix !== undefined || (index !== undefined && !isWhole)) return whole === NUMBER ? NUMBER : UNKNOWN
  if (operation === undefined) return value
  if (operation.type === "Remove" && !value.includes(BREAK) && !/[$`]/.test(operation.operand.text)) {
    return trimmed(value, operation.operator, fromGlob(operation.operand.value))
  }
  if (operation.type === "Default" && operation.operator.endsWith("=")) assign(shell, name, UNKNOWN)
  shell.scope = merge(before, shell.scope)
  return operation.type === "Default" && value !== "" ? value : UNKNOWN
}

/** An unquoted expansion is split at blanks and read as a glob. An unknown one may be several words. */
const unquoted = (value: string): string =>
  fromGlob(value)
    .replace(/[ \t\n]+/g, BREAK)
    .replaceAll(UNKNOWN, `${UNKNOWN}${BREAK}${UNKNOWN}`)

const partText = (shell: Shell, part: WordPart, isQuoted: boolean): string => {
  const expanded = (value: string): string => {
    shell.spend(value.length)
    return isQuoted ? value : unquoted(value)
  }
  switch (part.type) {
    case "Literal":
      return part.value
    case "SingleQuoted":
      return QUOTED + part.value
    case "AnsiCQuoted":
      return QUOTED + literal(part.value.split("\0")[0] ?? "")
    case "DoubleQuoted":
    case "LocaleString":
      return QUOTED + part.parts.map((child) => partText(shell, child, true)).join("")
    case "SimpleExpansion": {
      const value = lookUp(shell, part.text.slice(1))
      return expanded(part.text === "$@" ? value : (value.split(BREAK)[0] ?? ""))
    }
    case "ParameterExpansion":
      return expanded(shell.nested(() => parameter(shell, part)))
    case "CommandExpansion": {
      const walk = (): string => shell.walk(part.script, UNKNOWN)
      // `${ command; }` runs in the shell itself.
      return expanded((part.text.startsWith("${") ? shell.nested(walk) : apart(shell, walk)).replace(/(?<!\n)\n+$/, ""))
    }
    case "ProcessSubstitution":
      apart(shell, () => shell.walk(part.script, UNKNOWN))
      return "/dev/fd/63"
    case "ArithmeticExpansion":
      calculate(shell, part.text)
      visit(shell, part)
      return NUMBER
    case "Glob":
      visit(shell, part)
      if (isQuoted) return part.text.includes("$") ? UNKNOWN : part.value
      return part.kind === "star" ? STAR.repeat(part.text.length) : ONE
    case "ExtendedGlob":
      visit(shell, part)
      return ANY
    case "BraceExpansion":
      visit(shell, part)
      return /^\{-?\d+\.\.-?\d+(?:\.\.\d+)?\}$/.test(part.text) ? NUMBER : expanded(UNKNOWN)
  }
}

const withHome = (shell: Shell, word: Word, text: string): string => {
  if (!word.text.startsWith("~")) return text
  return text.replace(/^~[^/:]*/, (tilde) => (tilde === "~" ? lookUp(shell, "HOME") : UNKNOWN))
}

const expandedText = (shell: Shell, word: Word, isQuoted: boolean): string => {
  shell.spend(word.text.length)
  return withTemporaryFolder(shell, word, !isQuoted, () =>
    withHome(shell, word, word.parts?.map((part) => partText(shell, part, isQuoted)).join("") ?? word.value),
  )
}

/** A word's value where the shell neither splits it nor reads it as a glob, as in an assignment. */
export const textOf = (shell: Shell, word: Word): string =>
  expandedText(shell, word, true).replaceAll(QUOTED, "").replaceAll(BREAK, " ")

export const partsText = (shell: Shell, parts: ReadonlyArray<WordPart>): string =>
  parts
    .map((part) => partText(shell, part, true))
    .join("")
    .replaceAll(QUOTED, "")
    .replaceAll(BREAK, " ")

const alternatives = (braces: string): Array<string> => {
  const found = [""]
  let depth = 0
  for (const char of braces.slice(1, -1)) {
    if (char === "{" || char === "}") depth += char === "{" ? 1 : -1
    if (char === "," && depth === 0) found.push("")
    else found[found.length - 1] += char
  }
  return found
}

/** Braces are expanded before all else, so each alternative is parsed anew. Those with quotes in them stay unknown. */
const withoutBraces = (word: Word): Array<Word> | undefined => {
  const texts = word.parts?.map((part) => part.text) ?? []
  const at =
    word.parts?.findIndex(
      ({ type, text }) => type === "BraceExpansion" && !/["'`\\($#]/.test(text) && alternatives(text).length > 1,
    ) ?? -1
  if (at === -1) return undefined
  return alternatives(texts[at] ?? "").flatMap((choice) => {
    const command = parse(`: ${[...texts.slice(0, at), choice, ...texts.slice(at + 1)].join("")}`).commands[0]?.command
    return command?.type === "Command" ? command.args.filter((it) => it.type === "Word") : []
  })
}

/** The words that one word of the source becomes. */
export const wordsOf = (shell: Shell, word: Word): Array<string> => {
  shell.spend(200 + word.text.length)
  const choices = withoutBraces(word)
  if (choices !== undefined) return shell.nested(() => choices.flatMap((choice) => wordsOf(shell, choice)))
  return expandedText(shell, word, false)
    .split(BREAK)
    .filter((text) => text !== "")
    .map((text) => text.replaceAll(QUOTED, "").replaceAll(`${STAR}${STAR}/`, `${DEEP}/`))
}
