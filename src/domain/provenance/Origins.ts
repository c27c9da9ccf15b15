import * as Schema from "effect/Schema"
import { OneOrMore } from "../shared/Schemas.ts"
import { Origin, type Target } from "./Trace.ts"

const List = OneOrMore(Origin)

/** The origins that targets may have: one list for all, or a list for each argument. */
export const TargetsFrom = Schema.Union(List, Schema.Record({ key: Schema.String, value: List }))
export type TargetsFrom = typeof TargetsFrom.Type

/** These vouch everywhere. A record vouches only where the policy lists it. */
export const ALWAYS_VOUCHING: ReadonlyArray<Origin> = ["user", "operator", "belief"]

const isList = (from: TargetsFrom): from is ReadonlyArray<Origin> => Array.isArray(from)

export const argumentsIn = (from: TargetsFrom | undefined): Array<string> =>
  from === undefined || isList(from) ? [] : Object.keys(from)

export const accepted = (from: TargetsFrom | undefined, argument: string): ReadonlyArray<Origin> => {
  if (from === undefined || isList(from)) return from ?? ALWAYS_VOUCHING
  return [argument, "*"].flatMap((key) => (Object.hasOwn(from, key) ? [from[key] ?? []] : []))[0] ?? ALWAYS_VOUCHING
}

export const allFrom = (from: TargetsFrom | undefined, targets: ReadonlyArray<Target>): boolean =>
  targets.every(({ argument, origin, also = [] }) =>
    [origin, ...also].some((it) => accepted(from, argument).includes(it)),
  )
