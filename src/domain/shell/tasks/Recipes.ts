/** Reads enough of a Makefile or a justfile to tell which shell commands a target runs. Both sides of a condition count. */

import { list, UNKNOWN } from "../Word.ts"

export interface Recipe {
  readonly prerequisites: Array<string>
  /** Each runs in a shell of its own. */
  readonly commands: Array<string>
}

/** In the order of the file, so that the first is the default. */
export type Recipes = ReadonlyMap<string, Recipe>

/** Variables may refer to each other, so their expansion is cut off. */
const MOST_ROUNDS = 5
const MOST_EXPANDED = 1024 * 1024
const LONGEST_LINE = 10_000
/** On each side of one rule. */
const MOST_NAMES = 50

export const linesOf = (text: string): Array<string> =>
  text
    .replace(/^\uFEFF/, "")
    .replace(/\\\r?\n[ \t]*/g, " ")
    .split(/\r?\n/)
    .map((line) => line.slice(0, LONGEST_LINE))

const recipeFor = (recipes: Map<string, Recipe>, name: string): Recipe => {
  const recipe = recipes.get(name) ?? { prerequisites: [], commands: [] }
  recipes.set(name, recipe)
  return recipe
}

const withoutPrefix = (command: string): string => command.replace(/^[\s@+-]+/, "")

const MAKE_VARIABLE = /^(?:(?:export|override) +)?([\w.-]+) *(\?|\+|:{0,2})= *([^#]*)/
const MAKE_RULE = /^([^\s:=#][^:=#]*)::?(?!=)([^;#=]*)(?:;(.*)|#.*)?$/

/** `given` are the variables of the command line, which override the file's. */
export const makeRecipes = (text: string, given: ReadonlyMap<string, string>): Recipes => {
  const lines = linesOf(text)
  const variables = new Map(Object.entries({ MAKE: "make", RM: "rm -f", CURDIR: "." }))
  for (const [, name = "", operator, value = ""] of lines.map((line) => MAKE_VARIABLE.exec(line) ?? [])) {
    if (operator === "?" && variables.has(name)) continue
    variables.set(name, `${operator === "+" ? (variables.get(name) ?? "") : ""} ${value}`.slice(0, 1000).trim())
  }
  let expanded = 0
  const expand = (line: string, rounds = MOST_ROUNDS): string => {
    if (expanded > MOST_EXPANDED) return line
    const next = line.replace(/\$\$|\$[({]([^(){}$]*)[)}]|\$[@<^*?]/g, (found, name = "") =>
      found === "$$" ? found : (given.get(name) ?? variables.get(name) ?? UNKNOWN),
    )
    expanded += next.length
    return next === line || rounds === 0 ? next : expand(next.slice(0, LONGEST_LINE), rounds - 1)
  }
  const recipes = new Map<string, Recipe>()
  const goal = variables.get(".DEFAULT_GOAL")
  if (goal !== undefined) recipeFor(recipes, goal)
  let current: Array<Recipe> = []
  for (const line of lines) {
    const [, targets, prerequisites = "", inline] = (!MAKE_VARIABLE.test(line) && MAKE_RULE.exec(line)) || []
    if (targets !== undefined) {
      const names = list(expand(targets)).filter((name) => !/^\.[A-Z]|%/.test(name))
      const needed = list(expand(prerequisites)).slice(0, MOST_NAMES)
      current = names.slice(0, MOST_NAMES).map((name) => recipeFor(recipes, name))
      for (const recipe of current) recipe.prerequisites.push(...needed)
    }
    const command = line.startsWith("\t") ? line : inline
    if (command === undefined) continue
    const code = withoutPrefix(expand(command)).replaceAll("$$", "$")
    for (const recipe of current) recipe.commands.push(code)
  }
  return recipes
}

export const justRecipes = (text: string): Recipes => {
  const lines = linesOf(text)
  const variables = new Map(
    lines.flatMap((line) => {
      const [, name, , value = ""] = /^(?:export +)?([\w-]+) *:= *(["'])(.*)\2 *$/.exec(line) ?? []
      return name === undefined ? [] : [[name, value] as const]
    }),
  )
  const recipes = new Map<string, Recipe>()
  const aliases: Array<readonly [string, string]> = []
  let current: Recipe | undefined
  for (const line of lines) {
    const [, alias, original = ""] = /^alias +([\w-]+) *:= *([\w-]+)/.exec(line) ?? []
    const [, name, after = ""] = /^@?([\w-]+)(?: (?:"[^"]*"|'[^']*'|[^:"'])*)?:(?!=)([^#]*)/.exec(line) ?? []
    if (alias !== undefined) aliases.push([alias, original])
    else if (name !== undefined) {
      current = recipeFor(recipes, name)
      current.prerequisites.push(...(after.replace(/"[^"]*"|'[^']*'/g, "").match(/[\w-]+/g) ?? []))
    } else if (/^[ \t]+\S/.test(line)) {
      const command = line.replace(/\{\{([^{}]*)\}\}/g, (_, inner: string) => variables.get(inner.trim()) ?? UNKNOWN)
      // A recipe that starts with `#!` is one script.
      const script = current?.commands[0]?.startsWith("#!") ? current.commands.pop() : undefined
      current?.commands.push(script === undefined ? withoutPrefix(command) : `${script}\n${command.trim()}`)
    }
  }
  for (const [alias, original] of aliases) recipeFor(recipes, alias).prerequisites.push(original)
  return recipes
}

/** The targets that these bring in, themselves included, with the recipe of each. */
export const withPrerequisites = (recipes: Recipes, targets: ReadonlyArray<string>): Array<[string, Recipe]> => {
  const names = new Set(targets)
  for (const name of names) for (const next of recipes.get(name)?.prerequisites ?? []) names.add(next)
  return [...names].flatMap((name) => {
    const recipe = recipes.get(name)
    return recipe === undefined ? [] : [[name, recipe]]
  })
}
