/** Keeps a mask from hiding what a command does, since a command can be dressed up as a password. */

import { looksRandom, type Range } from "./Values.ts"

/** The ranges between a pair of quotes that are inside no other quotes and hold no substitution, by where they start. */
const inertQuotes = (command: string): Map<number, number> =>
  new Map(
    Array.from(command.matchAll(/\\.|'[^']*'?|"(?:\\.|[^"\\])*"?/gs)).flatMap(({ 0: quoted, index }) =>
      /^'|^"(?!.*(?:\$\(|`))/s.test(quoted) ? [[index + 1, index + quoted.length - 1] as const] : [],
    ),
  )

/** Whether the shell may take the word at this place for a program. */
export const startsCommand = (command: string, at: number): boolean =>
  /(?:^|[\n;|&`]|(?<!\w)\()\s*["']?$/.test(command.slice(Math.max(0, at - 80), at))

/**
 * Narrows what would be masked in a command line. Operators, substitutions and the words after them stay readable,
 * unless such a word looks random. Only text that the shell takes as one quoted word is masked whole.
 */
export const sparingSyntax = (command: string, ranges: ReadonlyArray<Range>): Array<Range> => {
  const quotes = ranges.length === 0 ? new Map<number, number>() : inertQuotes(command)
  return ranges.flatMap(([start, end]): Array<Range> => {
    const isFirst = startsCommand(command, start)
    if (quotes.get(start) === end && !isFirst) return [[start, end]]
    return Array.from(command.slice(start, end).matchAll(/[^\s;|&`<>()]+/g)).flatMap(
      ({ 0: word, index }): Array<Range> =>
        (index === 0 && !isFirst) || looksRandom(word) ? [[start + index, start + index + word.length]] : [],
    )
  })
}
