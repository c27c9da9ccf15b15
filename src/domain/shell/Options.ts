import { list } from "./Word.ts"

export interface Options {
  readonly operands: ReadonlyArray<string>
  /** Each option by its name as typed, for a program whose options must all be known. */
  readonly names: ReadonlyArray<string>
  /** Names are given as one text: `"-o --output"`. A long option may be cut short, as GNU programs allow. */
  readonly has: (names: string) => boolean
  readonly values: (names: string) => Array<string>
  /** The same for a program that takes no abbreviations. */
  readonly exactValues: (names: string) => Array<string>
}

interface Given {
  readonly name: string
  readonly value: string | undefined
}

/** `-abc` is three options, unless one of them takes the rest as its value. */
const cluster = (word: string, valued: ReadonlyArray<string>): Array<Given> => {
  const given: Array<Given> = []
  for (let at = 1; at < word.length; at++) {
    const name = `-${word.charAt(at)}`
    if (valued.includes(name)) return [...given, { name, value: word.slice(at + 1) || undefined }]
    given.push({ name, value: undefined })
  }
  return given
}

const split = (word: string, valued: ReadonlyArray<string>): Array<Given> => {
  const [, name = word, value] = /^([^=]+)=(.*)$/s.exec(word) ?? []
  return word.startsWith("--") || (name.length > 2 && valued.includes(name)) ? [{ name, value }] : cluster(word, valued)
}

/** Reads arguments as getopt does. `valued` are the options that take a value. With `inOrder`, an operand ends them. */
export const parse = (args: ReadonlyArray<string>, valued = "", inOrder = false): Options => {
  const takesValue = list(valued)
  const given: Array<Given> = []
  const operands: Array<string> = []
  let at = 0
  for (; at < args.length; at++) {
    const word = args[at] ?? ""
    const isOption = word.startsWith("-") && word !== "-"
    if (word === "--") at++
    if (word === "--" || (inOrder && !isOption)) break
    if (!isOption) operands.push(word)
    for (const { name, value } of isOption ? split(word, takesValue) : []) {
      given.push({ name, value: value ?? args[takesValue.includes(name) ? ++at : at + 1] })
    }
  }
  const named = (names: string): Array<Given> => {
    const wanted = list(names)
    return given.filter(({ name }) => wanted.some((it) => it === name || (name.length > 3 && it.startsWith(name))))
  }
  return {
    operands: [...operands, ...args.slice(at)],
    names: given.map(({ name }) => name),
    has: (names) => named(names).length > 0,
    values: (names) => named(names).flatMap(({ value }) => value ?? []),
    exactValues: (names) => given.flatMap(({ name, value }) => (list(names).includes(name) ? (value ?? []) : [])),
  }
}
