import { mkdtempSync, realpathSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"

export const BIN: string = resolve("dist/bin/lodestar.js")

/** The built checkout of an earlier release to compare with, given as `--baseline=FOLDER`. */
export const BASELINE: string | undefined = process.argv
  .find((it) => it.startsWith("--baseline="))
  ?.replace(/^.*?=/, "")

export const binOf = (checkout: string): string => resolve(checkout, "dist/bin/lodestar.js")

/** The number on the command line, if there is one. */
export const sizeArgument = (byDefault: number): number =>
  Number(process.argv.find((it) => /^\d+$/.test(it)) ?? byDefault)

export const median = (values: ReadonlyArray<number>): number =>
  values.toSorted((left, right) => left - right)[Math.floor(values.length / 2)] ?? Number.NaN

export const millis = async (work: () => unknown): Promise<number> => {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** A folder that is removed when the process ends. */
export const scratchFolder = (): string => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "lodestar-bench-")))
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }))
  return folder
}

export const compare = (what: string, ours: number, base: number, target: string, unit = "ms"): void =>
  console.log(
    `${what}: ${ours.toFixed(2)} against ${base.toFixed(2)} ${unit}, ratio ${(ours / base).toFixed(2)} (target: ${target})`,
  )

/** The median of each arm. They take turns, so that other load on the machine falls on all alike. */
export const inTurns = async (
  rounds: number,
  ...arms: ReadonlyArray<() => Promise<number>>
): Promise<Array<number>> => {
  const times = arms.map((): Array<number> => [])
  for (let round = 0; round < rounds; round++) {
    for (const [index, arm] of arms.entries()) times[index]?.push(await arm())
  }
  return times.map(median)
}
