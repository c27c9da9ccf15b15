/** Matches a rule's pattern for a command when options come before the subcommand, as in `kubectl -n prod delete pod`. */

import { wildcard } from "../shared/Text.ts"
import * as Condition from "./Condition.ts"

const isOption = (word: string): boolean => /^[-+]./.test(word)

/**
 * Whether the words fit once some options are left out. Which options take a value is not known, so both readings are
 * tried. That matches too much at times, which is safe only for a rule that holds or denies.
 */
const fitsWithoutOptions = (pattern: string, words: ReadonlyArray<string>): boolean => {
  const parts = Condition.fold(pattern).split(/\s+/)
  // Each reading so far, as the number of parts that it has matched. A lone `*` may match no word.
  const advance = (matched: number): Array<number> =>
    parts[matched] === "*" ? [matched, ...advance(matched + 1)] : [matched]
  let readings = new Set(advance(0))
  for (const [at, word] of words.entries()) {
    const previous = words[at - 1] ?? ""
    const mayBeSkipped = isOption(word) || (isOption(previous) && !previous.includes("="))
    const folded = Condition.fold(word)
    const next = [...readings].flatMap((matched) => {
      const part = parts[matched]
      const stays = parts[matched - 1]?.endsWith("*") || (matched > 0 && part !== undefined && mayBeSkipped)
      return [
        ...(stays ? [matched] : []),
        ...(part !== undefined && wildcard(part, folded) ? advance(matched + 1) : []),
      ]
    })
    readings = new Set(next)
  }
  return readings.has(parts.length)
}

/**
 * If the words fit the patterns for `command` without their options, this gives the conditions that are left to test.
 * A `not` is among them, so an exception is always tested on the command as it was typed.
 */
export const remainingConditions = (
  where: Condition.Where | undefined,
  words: ReadonlyArray<string>,
): Condition.Where | undefined => {
  const { command, ...others } = where ?? {}
  if (command === undefined) return undefined
  const { glob, in: exact, ...rest } = Condition.matcherOf(command)
  const tests = [glob, exact?.map(String).filter((text) => !text.includes("*"))].filter((it) => it !== undefined)
  const fits = tests.length > 0 && tests.every((patterns) => patterns.some((it) => fitsWithoutOptions(it, words)))
  return fits ? { ...others, command: rest } : undefined
}
