/** Uses of a secret variable that print nothing of it, such as `[ -n "$API_KEY" ]`. */

import type { Assignment, Command, Pipeline, Word } from "unbash"
import type { Shell } from "./Shell.ts"
import { isSecretVariable } from "./Variables.ts"

const ONE_VARIABLE = /^("?)\$(?:\w+|\{\w+(?::?-|:?\?[\w .]*)?\})\1$/

/** With `set -x` or `bash -x`, the shell prints every argument. */
const isTracing = ({ operations }: Shell): boolean =>
  operations.some(
    (it) =>
      it.kind === "run" &&
      /^(?:set|\w*sh)$/.test(it.words[0] ?? "") &&
      it.words.some((word) => /^-[a-zA-Z]*x|^xtrace$/.test(word)),
  )

/** Judges `work`. If `isUnprinted`, it drops the concerns that `work` raises about showing secrets. */
export const unlessPrinted = <A>(shell: Shell, isUnprinted: boolean, work: () => A): A => {
  const start = shell.operations.length
  const result = work()
  const isSecret = (it: Shell["operations"][number]): boolean => it.kind === "concern" && it.category === "secret"
  if (isUnprinted && shell.operations.slice(start).some(isSecret) && !isTracing(shell)) {
    shell.operations.push(...shell.operations.splice(start).filter((it) => !isSecret(it)))
  }
  return result
}

export const isOneVariable = (word: Pick<Word, "text">): boolean => ONE_VARIABLE.test(word.text)

/** Whether a command only checks that its argument is set. A comparison could spell the value out, or print it in an error. */
export const onlyChecks = (shell: Shell, { name, args }: Command, word: Word): boolean => {
  if (name === undefined || shell.scope.functions.has(name.text) || word === name || !isOneVariable(word)) return false
  const texts = args.map(({ text }) => text).filter((text) => text !== "]")
  const at = args.indexOf(word)
  const isWithEmpty = /^(?:==?|!=) (?:""|'')$/.test(texts.slice(at + 1).join(" "))
  const isPresence = texts.length === 1 || /^-[nz]$/.test(texts[at - 1] ?? "") || isWithEmpty
  return name.text === ":" || (/^(?:\[|test)$/.test(name.text) && isPresence)
}

/** `GH_TOKEN=$GITHUB_TOKEN` moves a secret to a name that is guarded just as well. */
export const onlyRenames = (shell: Shell, { name, value, index }: Assignment): boolean =>
  index === undefined && value.type === "Word" && isOneVariable(value) && isSecretVariable(shell, name)

/** Whether the first command of a pipeline is only counted, or cut down to the names of the variables. */
export const onlyCounts = (shell: Shell, { commands: [first, second] }: Pipeline): boolean => {
  const textOf = (node: typeof first): string =>
    node?.type === "Command" && node.redirects.length === 0 && node.prefix.length === 0
      ? [node.name, ...node.args].map((word) => word?.text).join(" ")
      : ""
  const [source, filter] = [textOf(first), textOf(second)]
  if (shell.scope.functions.size > 0) return false
  if (/^(?:env|printenv)$/.test(source) && /^cut -d ?(["']?)=\1 -f ?1$/.test(filter)) return true
  return (
    /^wc(?: -[clm])?$/.test(filter) &&
    /^(?:env|printenv(?: \w+)?|(?:echo(?: -n)?|printf ["']?%s["']?) "?\$\{?\w+\}?"?)$/.test(source)
  )
}
