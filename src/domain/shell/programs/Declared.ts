import { wildcard } from "../../shared/Text.ts"
import type { Program } from "../Invocation.ts"
import { isLiteral, list } from "../Word.ts"
import { handOver } from "./Toolchains.ts"

/** Judges the command after a wrapper's first `own` arguments and its options. */
const wrapperOf =
  (own: number): Program =>
  (it) => {
    const rest = it.args.slice(own)
    const isOption = (word: string): boolean => word.startsWith("-")
    const end = isOption(rest[0] ?? "") ? rest.indexOf("--") : -1
    const start = end === -1 ? rest.findIndex((word) => !isOption(word)) : end + 1
    const options = start === -1 ? rest : rest.slice(0, start)
    // The policy does not say which options take a value, so only `=` or `--` shows where they end.
    if (!options.every(isLiteral) || (start > 0 && end === -1 && !options.at(-1)?.includes("="))) {
      it.raise("unclear", "has an option that hides which command would run")
    }
    handOver({ ...it, args: [...it.args.slice(0, own), ...options] })
    if (start !== -1) it.run(rest.slice(start))
  }

/** The entry for a command that starts with one of the policy's `wrappers`, such as `doppler run`. The longest wins. */
export const declaredWrapper = (
  wrappers: ReadonlyArray<string> = [],
  words: ReadonlyArray<string>,
): Program | undefined => {
  const fits = (pattern: string, at: number): boolean =>
    at < words.length && isLiteral(words[at] ?? "") && wildcard(pattern, words[at] ?? "")
  const lengths = wrappers.map(list).flatMap((wrapper) => (wrapper.every(fits) ? [wrapper.length] : []))
  const longest = Math.max(0, ...lengths)
  return longest === 0 ? undefined : wrapperOf(longest - 1)
}
