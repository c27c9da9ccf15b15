import * as path from "node:path"
import * as Paths from "../shared/Paths.ts"
import type { Printed } from "./Invocation.ts"
import { parse } from "./Options.ts"
import { merge, withVariable } from "./Scope.ts"
import { apart, pathsOf, raise, type Shell, touch } from "./Shell.ts"
import { TEMPORARY_OR_EMPTY } from "./Temporary.ts"
import { assign, calculate, checkIndex, checkSetting, isProgramFolder, lookUp } from "./Variables.ts"
import { isLiteral, isUnknown, list, UNKNOWN } from "./Word.ts"

/** A command that changes the shell itself. It gives what it prints, if anything. */
type Builtin = (shell: Shell, args: ReadonlyArray<string>, stdin: string) => Printed

const isThere = ({ context: { disk }, made }: Shell, folder: string): boolean =>
  ![...made.removed].some((removed) => !isLiteral(removed) || Paths.isInside(removed, folder)) &&
  (made.folders.has(folder) || disk.kind(folder) === "folder" || disk.kind(folder) === "unseen")

const cd: Builtin = (shell, args) => {
  const { operands, has } = parse(args)
  const before = shell.scope
  const [given = lookUp(shell, "HOME"), ...extra] = operands
  const target = given === "-" ? lookUp(shell, "OLDPWD") : given
  touch(shell, "cd", "look", target)
  const folders = pathsOf(shell, extra.length > 0 ? UNKNOWN : target).map((folder) => {
    if (isUnknown(folder)) return UNKNOWN
    return has("-P") ? shell.context.disk.follow(folder) : path.posix.resolve(folder)
  })
  shell.scope = { ...withVariable(before, "OLDPWD", lookUp(shell, "PWD")), folders }
  if (target === TEMPORARY_OR_EMPTY) shell.scope = merge(before, shell.scope)
  if (!pathsOf(shell, target).every((folder) => isThere(shell, path.posix.resolve(folder)))) shell.ifFailed = before
}

/** Only the top of the stack is kept, so a second `popd` leads to an unknown folder. */
const STACK = "the directory stack"

const pushd: Builtin = (shell, args, stdin) => {
  const from = lookUp(shell, "PWD")
  cd(shell, args.length === 1 && !/^[+-]/.test(args[0] ?? "") ? args : [UNKNOWN], stdin)
  shell.scope = withVariable(shell.scope, STACK, from)
  return UNKNOWN
}

const popd: Builtin = (shell, args, stdin) => {
  cd(shell, [args.length === 0 ? lookUp(shell, STACK) : UNKNOWN], stdin)
  shell.scope = withVariable(shell.scope, STACK, UNKNOWN)
  return UNKNOWN
}

const declare =
  (name: string): Builtin =>
  (shell, args) => {
    const { operands, has } = parse(args)
    if (has("-p") || operands.length === 0) raise(shell, "secret", `${name} prints the environment`)
    if (has("-n -i -l -u -c -f")) raise(shell, "unclear", `${name} changes how a name is read`)
    for (const operand of operands) {
      const [, variable = operand, value] = /^([^=]*)=(.*)$/s.exec(operand) ?? []
      checkIndex(shell, operand)
      if (value !== undefined) assign(shell, variable.replace(/\+$/, ""), variable.endsWith("+") ? UNKNOWN : value)
      else if (name !== "export") assign(shell, variable, UNKNOWN)
      else if (isUnknown(variable)) checkSetting(shell, variable, UNKNOWN)
      if (name === "readonly" || has("-r")) shell.readOnly.add(variable)
    }
  }

const forget = (shell: Shell, names: ReadonlyArray<string>): void => {
  for (const name of names) {
    checkIndex(shell, name)
    assign(shell, name, UNKNOWN)
  }
}

const read: Builtin = (shell, args, stdin) => {
  const { operands, has, values } = parse(args, "-a -d -n -N -p -t -u -i")
  const [line = UNKNOWN, ...more] = stdin.trim().split("\n")
  const [name = "REPLY"] = operands
  forget(shell, [name, ...operands, ...values("-a")])
  const isWholeLine = operands.length === 1 && more.length === 0 && !has("-a -n -N -u") && !line.includes("\\")
  if (isWholeLine && values("-d").every((it) => it === "")) assign(shell, name, line)
}

const forgetArguments: Builtin = (shell) => {
  const variables = new Map([...shell.scope.variables].filter(([name]) => !/^[\d@]/.test(name)))
  shell.scope = { ...shell.scope, variables }
}

const set: Builtin = (shell, args, stdin) => {
  if (args.length === 0) raise(shell, "secret", "set prints the environment")
  const isUsual = (word: string): boolean =>
    /^(?:[-+][aeuxvoE]+|--|pipefail|errexit|nounset|xtrace|allexport)$/.test(word)
  if (
    args.some((word) => /^[-+]/.test(word) && !isUsual(word)) ||
    parse(args, "-o")
      .values("-o")
      .some((it) => !isUsual(it))
  ) {
    raise(shell, "unclear", "set changes how the shell reads later commands")
  }
  if (!args.every(isUsual) || args.includes("--")) forgetArguments(shell, args, stdin)
}

const printf: Builtin = (shell, args) => {
  const { operands, values } = parse(args, "-v", true)
  const [format = "", ...rest] = operands
  forget(shell, isUnknown(args[0]?.charAt(0) ?? "") && rest.length > 0 ? [UNKNOWN] : values("-v"))
  return format === "%s\\n" && values("-v").length === 0 ? `${rest.join("\n")}\n` : UNKNOWN
}

/** Set-up scripts of version managers. */
const TOOL_SCRIPT = /^\/\.(?:nvm\/nvm\.sh|cargo\/env|asdf\/asdf\.sh|sdkman\/bin\/sdkman-init\.sh)$/

const source: Builtin = (shell, args) => {
  const [file = UNKNOWN] = parse(args).operands
  const { userHome } = shell.context.places
  const activated = file.endsWith("/bin/activate") ? pathsOf(shell, path.posix.dirname(file)) : []
  const isInstalled =
    (file.startsWith(userHome) && TOOL_SCRIPT.test(file.slice(userHome.length))) ||
    (activated.length > 0 && activated.every((folder) => isLiteral(folder) && isProgramFolder(folder, userHome)))
  if (!isInstalled) touch(shell, "source", "run", file)
  if (activated.length === 1)
    shell.scope = withVariable(shell.scope, "PATH", `${activated[0]}:${lookUp(shell, "PATH")}`)
  shell.operations.push({ kind: "run", words: ["source", ...args], changes: true })
  return UNKNOWN
}

const trap: Builtin = (shell, args) => {
  const [code = "-", ...signals] = parse(args).operands
  if (signals.some((signal) => /^(?:DEBUG|RETURN|ERR)$/i.test(signal)))
    raise(shell, "unclear", "trap runs code between other commands")
  if (code !== "-") shell.traps.push(code)
}

const unset: Builtin = (shell, args) => {
  for (const name of parse(args).operands) {
    checkIndex(shell, name)
    checkSetting(shell, name, "")
    const functions = new Map(shell.scope.functions)
    functions.delete(name)
    shell.scope = merge(shell.scope, withVariable({ ...shell.scope, functions }, name.replace(/\[.*/s, ""), UNKNOWN))
  }
}

const each = (names: string, builtin: (name: string) => Builtin): Array<readonly [string, Builtin]> =>
  list(names).map((name) => [name, builtin(name)])

export const BUILTINS: ReadonlyMap<string, Builtin> = new Map([
  ...Object.entries<Builtin>({
    cd,
    pushd,
    popd,
    read,
    set,
    printf,
    source,
    ".": source,
    trap,
    unset,
    shift: forgetArguments,
  }),
  ...each("export declare typeset local readonly", declare),
  ...each("break continue return", () => (shell) => {
    shell.exits.push(shell.scope)
    return UNKNOWN
  }),
  ...each("mapfile readarray getopts", (name) => (shell, args) => {
    if (parse(args).has("-C")) raise(shell, "unclear", `${name} -C runs another command`)
    forget(
      shell,
      args.filter((word) => !word.startsWith("-")),
    )
  }),
  ...each("test [ wait", () => (shell, args) => checkIndex(shell, args.join(" "))),
  ["let", (shell, args) => calculate(shell, args.join(" "))],
  ["eval", (shell, args, stdin) => shell.evaluate(args.slice(args[0] === "--" ? 1 : 0).join(" "), stdin)],
  [
    "shopt",
    (shell, args) => {
      if (!args.every((word) => /^(?:-[suq]|nullglob|globstar|extglob)$/.test(word)))
        raise(shell, "unclear", "shopt changes how the shell reads later commands")
    },
  ],
])

/** A trap's code runs when the shell ends, wherever it is by then. */
export const runTraps = (shell: Shell): void => {
  for (const code of shell.traps) apart(shell, () => shell.evaluate(code, UNKNOWN))
}
