import * as path from "node:path"

export type Words = ReadonlyArray<string>

/** This copy of Lodestar, and the ways in which an agent could start it. */
export interface Installation {
  readonly node: string
  readonly script: string
  /** `lodestar` on the PATH is this copy. */
  readonly isOnPath: boolean
  /** It is in the project's node_modules. */
  readonly isLocal: boolean
  /** The state folder, unless it is the default one. Agents pass few variables on, so the command has to name it. */
  readonly home: string | undefined
}

export interface Place {
  /** The file goes to other people through git. */
  readonly isShared: boolean
  /** The command is started once, in the project. A hook is not: it runs for every call, wherever the agent is. */
  readonly suitsNpx: boolean
}

/** The words that start this copy, the best first. Full paths need no PATH, but mean nothing on another machine. */
export const launchers = (it: Installation, { isShared, suitsNpx }: Place): Array<Words> => {
  const full = [it.node, it.script]
  const portable = [
    ...(it.isLocal && suitsNpx ? [["npx", "--no-install", "lodestar"]] : []),
    ...(it.isOnPath ? [["lodestar"]] : []),
  ]
  const prefix = it.home === undefined ? [] : ["/usr/bin/env", `LODESTAR_HOME=${it.home}`]
  return (isShared ? [...portable, full] : [full, ...portable]).map((words) => [...prefix, ...words])
}

export const same = (left: Words, right: Words): boolean => JSON.stringify(left) === JSON.stringify(right)

/** One that works stays as it is. */
export const chosen = (installation: Installation, place: Place, present: Words = []): Words => {
  const all = launchers(installation, place)
  return all.find((words) => same(words, present)) ?? all[0] ?? []
}

export const isPortable = (launcher: Words): boolean => !launcher.some((word) => path.isAbsolute(word))

export interface Invocation {
  readonly launcher: Words
  /** What follows the subcommand. */
  readonly rest: Words
}

const isLodestar = (word: string): boolean => /^(?:effect-)?lodestar(?:\.js|@[\w.-]+)?$/.test(path.basename(word))

const leadsUpToIt = (word: string): boolean =>
  /^(?:env|node(?:js)?|npx|-y|--yes|--no(?:-install)?)$/.test(path.basename(word)) || word.startsWith("LODESTAR_HOME=")

/** Recognises a subcommand of any copy of Lodestar. */
export const invocationOf = (words: Words, subcommand: string): Invocation | undefined => {
  const index = words.findIndex((word) => !leadsUpToIt(word))
  return isLodestar(words[index] ?? "") && words[index + 1] === subcommand
    ? { launcher: words.slice(0, index + 1), rest: words.slice(index + 2) }
    : undefined
}

/** The values of a flag that may be repeated. */
export const valuesOf = (words: Words, flag: string): Array<string> =>
  words.filter((_, index) => words[index - 1] === flag)

export const without = (words: Words, flag: string): Array<string> =>
  words.filter((word, index) => word !== flag && words[index - 1] !== flag)
