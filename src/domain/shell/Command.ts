import * as path from "node:path"
import type { Assignment, Command, HereDoc, Redirection, Function as ShellFunction } from "unbash"
import { BUILTINS } from "./Builtins.ts"
import { discard, rememberingSaves } from "./Contents.ts"
import { BREAK, partsText, textOf, visit, wordsOf } from "./Expand.ts"
import { runProgram } from "./Program.ts"
import { eitherValue, withVariable } from "./Scope.ts"
import { pathsOf, raise, type Shell, touch } from "./Shell.ts"
import { onlyChecks, onlyRenames, unlessPrinted } from "./Unprinted.ts"
import { assign, calculate } from "./Variables.ts"
import { isLiteral, UNKNOWN } from "./Word.ts"

const hereText = (shell: Shell, { body, delimiter, operator }: HereDoc): string => {
  const plain = delimiter?.quoted ? body.text : body.text.replace(/\\([\\$`])|\\\n/g, "$1")
  const text = body.parts === undefined ? plain : partsText(shell, body.parts)
  return operator === "<<-" ? text.replace(/^\t+/gm, "") : text
}

/** Judges the redirections, and runs `inner` with the input that they give it. */
export const redirect = (
  shell: Shell,
  redirections: ReadonlyArray<Redirection>,
  stdin: string,
  inner: (stdin: string) => string,
): string => {
  let input = stdin
  let isDiverted = false
  const filled: Array<string> = []
  for (const it of redirections) {
    const isInput = it.operator.startsWith("<")
    const descriptor = it.descriptor?.type === "FileDescriptor" ? it.descriptor.value : Number(!isInput)
    if (it.descriptor?.type === "FileDescriptorVariable") assign(shell, it.descriptor.name, UNKNOWN)
    let text = UNKNOWN
    if (it.type === "HereDoc") text = hereText(shell, it)
    else if (it.type === "HereString") text = `${it.target === undefined ? UNKNOWN : textOf(shell, it.target)}\n`
    else {
      const targets = it.target === undefined ? [UNKNOWN] : wordsOf(shell, it.target)
      for (const target of targets.filter((word) => !(it.operator.endsWith("&") && /^\d*-?$/.test(word)))) {
        if (isInput) touch(shell, "a redirection", "read", target)
        if (it.operator.includes(">")) touch(shell, "a redirection", "write", target)
        if (it.operator === ">" && descriptor === 1) filled.push(...pathsOf(shell, target))
        if (/^(?:&?>|>[|&])$/.test(it.operator) && !target.startsWith("/dev/"))
          discard(shell, "a redirection", [], { kind: "files", path: target, deep: false, how: "overwrite" })
      }
    }
    if (descriptor === 0) input = it.descriptor?.type === "FileDescriptorVariable" ? UNKNOWN : text
    isDiverted ||= descriptor === 1
  }
  const output = inner(input)
  if (isLiteral(output)) for (const file of filled) shell.written.set(path.posix.resolve(file), output)
  return isDiverted ? UNKNOWN : output
}

const assignedValue = (shell: Shell, assignment: Assignment): string => {
  const { name, value, append, index } = assignment
  if (index !== undefined) {
    calculate(shell, index.text)
    visit(shell, index)
  }
  const text =
    value.type === "Word"
      ? unlessPrinted(shell, onlyRenames(shell, assignment), () => textOf(shell, value))
      : value.elements.flatMap((word) => wordsOf(shell, word)).join(BREAK)
  if (index !== undefined || (value.type === "ArrayValue" && (append || /\]=/.test(text) || text === "")))
    return UNKNOWN
  return append ? (shell.scope.variables.get(name) ?? UNKNOWN) + text : text
}

/** `IFS= read` changes nothing but how that one line is split. */
const isForRead = (assignment: Assignment, program: string | undefined): boolean =>
  assignment.name === "IFS" && program === "read"

export const simpleCommand = (
  shell: Shell,
  command: Command,
  stdin: string,
  call: (definition: ShellFunction, args: ReadonlyArray<string>) => void,
): string => {
  const words = [...(command.name === undefined ? [] : [command.name]), ...command.args].flatMap((word) =>
    word.type === "Word"
      ? unlessPrinted(shell, onlyChecks(shell, command, word), () => wordsOf(shell, word))
      : [`${word.name}=${assignedValue(shell, word)}`],
  )
  const [program, ...args] = words
  return redirect(shell, command.redirects, stdin, (input) => {
    const before = shell.scope.variables
    const assignments = command.prefix.filter((it) => it.type === "Assignment")
    for (const it of assignments) {
      const value = assignedValue(shell, it)
      if (!isForRead(it, program)) assign(shell, it.name, value)
    }
    if (program === undefined) return command.redirects.length === 0 ? "" : UNKNOWN
    let output = UNKNOWN
    const definition = shell.scope.functions.get(program)
    const isSplitOddly = assignments.some(
      (it) => isForRead(it, program) && it.value.type === "Word" && it.value.value !== "",
    )
    if (definition !== undefined) call(definition, args)
    else if (shell.scope.functions.has(program)) raise(shell, "unclear", `${program} may or may not be a function`)
    else output = runWords(shell, words, isSplitOddly ? UNKNOWN : input)
    // They last for this command alone, in most shells.
    for (const { name } of assignments) {
      shell.scope = withVariable(
        shell.scope,
        name,
        eitherValue(before.get(name), shell.scope.variables.get(name), name),
      )
    }
    return output
  })
}

const runWords = (shell: Shell, words: ReadonlyArray<string>, stdin: string): string => {
  const [program = "", ...args] = words
  if (program === "builtin" || (program === "command" && !/^-[vV]$/.test(args[0] ?? ""))) {
    return shell.nested(() =>
      runWords(shell, args.slice(args.findIndex((word) => word !== "-p" && word !== "--")), stdin),
    )
  }
  const builtin = BUILTINS.get(program)
  if (program === "git") return rememberingSaves(shell, () => runProgram(shell, words, stdin))
  if (builtin === undefined) return runProgram(shell, words, stdin)
  shell.operations.push({ kind: "run", words, changes: false })
  return builtin(shell, args, stdin) ?? ""
}
