import type { Function as ShellFunction } from "unbash"
import { NUMBER, UNKNOWN } from "./Word.ts"

/** What is known of the shell at one point, over all the ways of getting there. */
export interface Scope {
  /** Every folder that it may be in. */
  readonly folders: ReadonlyArray<string>
  /** One that is absent comes from the environment, and is unknown. */
  readonly variables: ReadonlyMap<string, string>
  /** Undefined where the ways disagree. */
  readonly functions: ReadonlyMap<string, ShellFunction | undefined>
}

const MOST_FOLDERS = 8

export const isNumber = (value: string | undefined): boolean => /^-?[\d\uFDD5]+$/.test(value ?? "")

const mergeMaps = <A>(
  left: ReadonlyMap<string, A>,
  right: ReadonlyMap<string, A>,
  either: (left: A | undefined, right: A | undefined, name: string) => A,
): ReadonlyMap<string, A> =>
  left === right
    ? left
    : new Map([...left.keys(), ...right.keys()].map((name) => [name, either(left.get(name), right.get(name), name)]))

export const eitherValue = (left: string | undefined, right: string | undefined, name: string): string => {
  if (left === right) return left ?? UNKNOWN
  // A counter that one way never sets is empty there. A name in capitals would come from the environment.
  const unset = /[A-Z]/.test(name) ? UNKNOWN : "0"
  return isNumber(left ?? unset) && isNumber(right ?? unset) ? NUMBER : UNKNOWN
}

export const merge = (left: Scope, right: Scope): Scope => {
  if (left === right) return left
  const folders = [...new Set([...left.folders, ...right.folders])]
  return {
    folders: folders.length > MOST_FOLDERS || folders.includes(UNKNOWN) ? [UNKNOWN] : folders,
    variables: mergeMaps(left.variables, right.variables, eitherValue),
    functions: mergeMaps(left.functions, right.functions, (one, other) => (one === other ? one : undefined)),
  }
}

export const isSame = (left: Scope, right: Scope): boolean => {
  const same = <A>(one: ReadonlyMap<string, A>, other: ReadonlyMap<string, A>): boolean =>
    one.size === other.size && [...one].every(([name, value]) => other.get(name) === value)
  return (
    left.folders.join() === right.folders.join() &&
    same(left.variables, right.variables) &&
    same(left.functions, right.functions)
  )
}

export const withVariable = (scope: Scope, name: string, value: string): Scope => ({
  ...scope,
  variables: new Map(scope.variables).set(name, value),
})
