/** Splits inline code into its strings and the rest, and reads the arguments that are fixed strings. */

import type { Language } from "./Languages.ts"

export interface Text {
  readonly start: number
  readonly end: number
  /** Interpolated parts are left as they are written. */
  readonly value: string
  readonly isFixed: boolean
}

export interface Source {
  /** The code with comments and the insides of strings blanked. Every position stays the same. */
  readonly bare: string
  readonly texts: ReadonlyArray<Text>
}

const unescaped = (text: string): string =>
  text.replace(/\\(?:x([\da-f]{2})|u([\da-f]{4})|([0-7]{1,3})|([\\"'/])|(n))/gi, (_, x, u, octal, plain, newline) => {
    if (newline !== undefined) return "\n"
    return plain ?? String.fromCharCode(octal === undefined ? Number.parseInt(x ?? u, 16) : Number.parseInt(octal, 8))
  })

/** What stands between two strings that make one path: `"a" + "b"`, `Path("a") / "b"` or `join("a", "b")`. */
const separatorOf = (bare: string, left: Text, right: Text): string | undefined => {
  const between = bare.slice(left.end, right.start)
  if (/^ *[+.]? *$/.test(between)) return ""
  const isJoined =
    /^\s*,\s*$/.test(between) &&
    /\b(?:join|resolve|Path)\([^()]*$/.test(bare.slice(Math.max(0, left.start - 80), left.start))
  return isJoined || /^\)? *\/ *$|^\)?\.joinpath\($/.test(between) ? "/" : undefined
}

export const sourceOf = ({ tokens, interpolations, home }: Language, written: string): Source => {
  if (tokens === undefined) return { bare: written, texts: [] }
  const code = written.replace(home, '"~"')
  const found: Array<Text> = []
  const bare = code.replace(tokens, (token: string, start: number) => {
    const [, opening] = /^(\w*(?:"""|'''|["'`]))/.exec(token) ?? []
    if (opening === undefined) return " ".repeat(token.length)
    const inside = token.slice(opening.length, token.length - opening.replace(/^\w+/, "").length)
    const pattern = interpolations(token)
    const running = pattern === undefined ? [] : [...inside.matchAll(pattern)]
    found.push({ start, end: start + token.length, value: unescaped(inside), isFixed: running.length === 0 })
    const blanked = running.reduce((text, it) => text.padEnd(it.index + opening.length) + it[0], '"')
    return `${blanked.padEnd(token.length - 1)}"`
  })
  const texts: Array<Text> = []
  for (const text of found) {
    const last = texts.at(-1)
    const separator = last === undefined ? undefined : separatorOf(bare, last, text)
    if (last === undefined || separator === undefined) texts.push(text)
    else {
      const value = last.value + separator + text.value
      texts[texts.length - 1] = { start: last.start, end: text.end, value, isFixed: last.isFixed && text.isFixed }
    }
  }
  return { bare, texts }
}

/** The positions at which each match of a pattern ends. */
export const after = ({ bare }: Source, pattern: RegExp): Array<number> =>
  Array.from(bare.matchAll(pattern), (match) => match.index + match[0].length)

const isWhole = ({ bare }: Source, text: Text): boolean =>
  text.isFixed && /^[ \t]*(?:[,;)\]\r\n]|$|\w)/.test(bare.slice(text.end, text.end + 40))

/** The argument at a position, if it is a fixed string, or a name that is set to one and to nothing else. */
export const textAt = (source: Source, position: number): Text | undefined => {
  const fixedAt = (at: number): Text | undefined => {
    const wrapping =
      /^(?:(?:[\w.]+\.)?(?:join|resolve|expanduser|Path)\(\s*)*/.exec(source.bare.slice(at, at + 80))?.[0] ?? ""
    return source.texts.find((text) => text.start === at + wrapping.length && isWhole(source, text))
  }
  const [, name] = /^\$?(\w+)\s*[,)]/.exec(source.bare.slice(position, position + 80)) ?? []
  if (name === undefined) return fixedAt(position)
  const settings = after(
    source,
    new RegExp(
      String.raw`\b${name}\s*[-+:.]?=(?!=)\s*|\b(?:for|as|lambda|def|function)\b[\w ,(]{0,100}\b${name}\b`,
      "g",
    ),
  )
  return settings.length === 1 ? fixedAt(settings[0] ?? 0) : undefined
}

/** The command that a call starts, if all of it is fixed: one line for a shell, or a list of words. */
export const commandAt = (source: Source, position: number): Array<Text> | undefined => {
  const rest = source.bare.slice(position, position + 2000)
  const [words, options = ""] = /^[[\]\s,]*(?:" *"[[\]\s,]*)+(?=((?:\{|\w+ *=(?!=))[^()]*)?(?:\)|$))/.exec(rest) ?? []
  if (words === undefined || /\b(?:cwd|env|executable|input|stdin)\b|\*\*|\.\.\./.test(options)) return undefined
  const texts = source.texts.filter(({ start }) => start >= position && start < position + words.length)
  return texts.every(({ isFixed }) => isFixed) ? texts : undefined
}
