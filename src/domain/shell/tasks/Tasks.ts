/**
 * A project's own tasks run unasked, unless they destroy something. This module judges a task's name, and finds the
 * shell code behind it for `Scripts` to judge.
 */

import * as path from "node:path"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { ancestors } from "../../shared/Paths.ts"
import { shorten } from "../../shared/Text.ts"
import { namesDestruction, subcommandsOf } from "../Destructive.ts"
import type { Invocation } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { isLiteral, list, within } from "../Word.ts"
import { justRecipes, linesOf, makeRecipes, type Recipes, withPrerequisites } from "./Recipes.ts"
import { MOST_SCRIPTS } from "./Scripts.ts"

const askAbout = (it: Invocation, task: string): void => {
  const subject = it.name.endsWith(task) ? "has a name that" : `would run ${shorten(task, 60)}, whose name`
  it.discards({ kind: "unseen", path: "." }, `${subject} says that it destroys data`)
}

const checkNames = (it: Invocation, names: ReadonlyArray<string>): void => {
  const name = names.find(namesDestruction)
  if (name !== undefined) askAbout(it, name)
}

const textOf = (it: Invocation, file: string): string | undefined => {
  const location = within(it.currentFolder(), file)
  return isLiteral(location) ? it.context.disk.text?.(location)?.replace(/^\uFEFF/, "") : undefined
}

/** The first of these files in the command's folder or above it. */
const nearest = (it: Invocation, names: string): { readonly folder: string; readonly text: string } | undefined => {
  for (const folder of isLiteral(it.currentFolder()) ? ancestors(path.posix.resolve(it.currentFolder())) : []) {
    const [text] = list(names).flatMap((name) => textOf(it, `${folder}/${name}`) ?? [])
    if (text !== undefined) return { folder, text }
  }
  return undefined
}

const runRecipes = (it: Invocation, recipes: Recipes, targets: ReadonlyArray<string>): void => {
  const chosen = withPrerequisites(recipes, targets.length > 0 ? targets : [...recipes.keys()].slice(0, 1))
  // A prerequisite that is a file, such as `reset.o`, is no task.
  checkNames(it, [...targets, ...chosen.map(([name]) => name).filter((name) => !/[./]/.test(name))])
  const lines = chosen.flatMap(([, { commands }]) => commands)
  for (const code of lines.slice(0, MOST_SCRIPTS)) it.runsScript(targets.join(" "), code)
}

const make = (it: Invocation): void => {
  const { operands, has, values } = parse(it.args, "-C --directory -f --file --makefile -I -o -W")
  if (has("-n --dry-run --just-print -q --question")) return
  const settings = operands.filter((word) => word.includes("="))
  const given = new Map(settings.map((word) => [word.replace(/=.*/s, ""), word.replace(/^[^=]*=/, "")]))
  const named = values("-f --file --makefile")
  it.inFolder(values("-C --directory"), () => {
    const read = (files: ReadonlyArray<string>): Array<string> => files.flatMap((file) => textOf(it, file) ?? [])
    const own = named.length > 0 ? read(named) : read(list("GNUmakefile makefile Makefile")).slice(0, 1)
    const included = own.flatMap(linesOf).flatMap((line) => list(/^[-s]?include +([^#]*)/.exec(line)?.[1] ?? ""))
    const recipes = makeRecipes([...own, ...read(included.slice(0, 20))].join("\n"), given)
    runRecipes(
      it,
      recipes,
      operands.filter((word) => !settings.includes(word) && !/^[\d\uFDD5]+$/.test(word)),
    )
  })
}

const just = (it: Invocation): void => {
  const { operands, has, values } = parse(it.args, "-f --justfile -d --working-directory", true)
  if (has("-n --dry-run -l --list -s --show --summary --dump --evaluate --fmt")) return
  const [file] = values("-f --justfile")
  const { folder = ".", text = "" } =
    (file === undefined
      ? nearest(it, "justfile Justfile .justfile")
      : { folder: path.posix.dirname(file), text: textOf(it, file) }) ?? {}
  const recipes = justRecipes(text)
  // A later word is an argument of the recipe before it, unless it is a recipe too.
  const targets = operands.filter((word) => !word.includes("=")).filter((word, at) => at === 0 || recipes.has(word))
  checkNames(it, [subcommandsOf(operands).join(" ")])
  it.inFolder([folder], () => runRecipes(it, recipes, targets))
}

const Manifest = Schema.parseJson(
  Schema.Struct({ scripts: Schema.Record({ key: Schema.String, value: Schema.Unknown }) }),
)

const packageScript = (it: Invocation, manifest: string): void => {
  const [, subcommand = ""] = it.name.split(" ")
  const { operands } = parse(it.args, "-w --workspace -F --filter --prefix")
  const [name = "", ...args] = /^(?:run|run-script|task)$/.test(subcommand)
    ? operands
    : [subcommand === "t" ? "test" : subcommand, ...operands.slice(operands[0] === subcommand ? 1 : 0)]
  checkNames(it, [name])
  const { folder = ".", text = "" } = nearest(it, manifest) ?? {}
  const scripts = Option.getOrUndefined(Schema.decodeOption(Manifest)(text))?.scripts ?? {}
  it.inFolder([folder], () => {
    for (const step of [`pre${name}`, name, `post${name}`]) {
      // Composer also takes a list of commands, in which `@name` is another script.
      const commands = [scripts[step]].flat().filter((code) => typeof code === "string")
      const extra = step === name ? args.filter((word) => /^[\w:./-]+$/.test(word)) : []
      for (const code of commands)
        it.runsScript(
          it.name.endsWith(` ${name}`) ? "" : name,
          [code.replace(/^@(?=php )/, "").replace(/^@/, "composer run "), ...extra].join(" "),
        )
    }
  })
}

/** These take tasks, or a framework's commands, whose code is not read. */
const TASK_RUNNER = /^(?:task|mise|rake|turbo|gradlew?|mvnw?|sbt|ant|nox|tox|cargo xtask)(?: |$)/
const FRAMEWORK = /^(?:django-admin|flask)$/

/** `manage.py shell -c CODE` is inline Python. */
const checkShellCode = (it: Invocation, [subcommand, ...args]: ReadonlyArray<string>): void => {
  if (!/^shell(?:_plus)?$/.test(subcommand ?? "")) return
  for (const code of parse(args, "-c --command").values("-c --command")) it.run(["python", "-c", code])
}

/** Judges the task that a build tool or a package manager is told to run, if it is told to run one. */
export const checkTask = (it: Invocation): void => {
  const name = it.name.toLowerCase()
  const operands = it.args.filter((word) => /^[\w:.-]+$/.test(word) && !word.startsWith("-"))
  if (/^g?make$/.test(name)) make(it)
  else if (name === "just") just(it)
  else if (/^(?:npm|pnpm|yarn|bun|deno) /.test(name)) packageScript(it, "package.json")
  else if (name.startsWith("composer ")) packageScript(it, "composer.json")
  else if (TASK_RUNNER.test(name)) checkNames(it, operands)
  // `nx reset` only clears a cache.
  else if (name === "nx") checkNames(it, operands.slice(operands[0] === "reset" ? 1 : 0))
  else if (FRAMEWORK.test(name)) {
    checkNames(it, [...operands.slice(0, 1), operands.slice(0, 3).join(" ")])
    checkShellCode(it, it.args)
  }
}

const SHELL_SCRIPT = /^#!.*\b(?:ba|da|z|k)?sh\b/

/** Judges a script or program of the project by its name, its subcommands and, if it is a shell script, its code. */
export const checkScript = (it: Invocation, file: string): void => {
  const name = path.posix.basename(file)
  // A tool such as `node_modules/.bin/vitest` is judged as that tool, and its arguments are no subcommands.
  if (it.isKnown(name) && !/(?:^|\/)scripts?\//.test(file)) return
  const args = it.name === name ? it.args : it.args.slice(it.args.indexOf(file) + 1)
  if (name === "manage.py") checkShellCode(it, args)
  const subcommands = subcommandsOf(args)
  const stem = name.replace(/\.\w+$/, "")
  const folder = path.posix.basename(path.posix.dirname(file))
  if (/^(?:tests?|specs?|__tests__)$/.test(folder)) return
  const line = [stem, ...subcommands].join(" ")
  const isDestructive = [stem, subcommands[0] ?? "", line, `${folder} ${stem}`].some(namesDestruction)
  if (isDestructive && !args.some((word) => /^(?:--help|-h|--dry-run|--pretend)$/.test(word)))
    askAbout(it, [...(it.name === name ? [] : [name]), ...subcommands].join(" "))
  const text = it.writtenTo(file) ?? textOf(it, file)
  if (
    text !== undefined &&
    (SHELL_SCRIPT.test(text) || /\.(?:ba|z)?sh$/.test(name) || /^(?:ba|da|z|k)?sh$/.test(it.name))
  )
    it.runsScript(it.name === name ? "" : name, text.replaceAll("\r\n", "\n"), [file, ...args])
}
