import type { Access } from "../../coding/Operation.ts"
import { EVERY_LINE, surelyNamed } from "../../coding/Search.ts"
import type { Invocation, Program } from "../Invocation.ts"
import { type Options, parse } from "../Options.ts"
import { UNKNOWN } from "../Word.ts"

/** How a program takes its arguments. Each field but the last lists options. */
export interface Usage {
  /** They take a value that is no file. */
  readonly valued?: string
  readonly reads?: string
  readonly writes?: string
  /** They run another program, or read a list of files. */
  readonly unclear?: string
  readonly operands?: Access
}

/** Judges the options, and the operands if the usage says what they are. */
export const apply = (it: Invocation, usage: Usage): Options => {
  const { valued = "", reads = "", writes = "", unclear = "" } = usage
  const options = parse(it.args, `${valued} ${reads} ${writes}`)
  it.touch("read", options.values(reads))
  it.touch("write", options.values(writes))
  if (options.has(unclear)) it.raise("unclear", "has an option that runs or reads something else")
  if (`${writes}${unclear}` !== "" && options.operands.some((word) => word.startsWith(UNKNOWN))) {
    it.raise("unclear", "has an argument that cannot be known before it runs")
  }
  if (usage.operands !== undefined) it.touch(usage.operands, files(options.operands))
  return options
}

/** For a program that shows or packs all that is in the files below a folder, where their names no longer guard them. */
export const readsWhole = (
  it: Invocation,
  paths: ReadonlyArray<string>,
  excluded: ReadonlyArray<string> = [],
): void => {
  it.touch("read", paths, true)
  it.searches(paths, { ...EVERY_LINE, except: surelyNamed(excluded) })
}

export const files = (operands: ReadonlyArray<string>): Array<string> => operands.filter((word) => word !== "-")

export const used =
  (usage: Usage): Program =>
  (it) =>
    void apply(it, usage)

export const orHere = (folders: ReadonlyArray<string>): ReadonlyArray<string> =>
  folders.length === 0 ? ["."] : folders

export const asksForHelp = ({ args }: Invocation): boolean =>
  args.length === 1 && /^(?:--version|--help|-version)$/.test(args[0] ?? "")
