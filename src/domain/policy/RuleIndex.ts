import * as path from "node:path"
import { domainToASCII } from "node:url"
import type * as Json from "../shared/Json.ts"
import * as Paths from "../shared/Paths.ts"
import * as Condition from "./Condition.ts"
import type { Call } from "./Gate.ts"
import type { NamedRule } from "./Policy.ts"

/**
 * A way to file one kind of test under keys. If a value shares no key with a test, the test is surely false of it.
 * Undefined means that this cannot be said, so the rule is always tried, or the value tries every rule.
 */
interface IndexKey {
  readonly ofTest: (matcher: Condition.Matcher) => ReadonlyArray<string | undefined> | undefined
  readonly ofValue: (value: Json.Json, places: Paths.Places) => ReadonlyArray<string> | undefined
}

/** Text in which nothing is a glob, and letter case is simple. */
const PLAIN = /^[\w.@:/-]+$/
const LONGEST_PREFIX = 64

const lastPlain = (segments: ReadonlyArray<string>): string | undefined =>
  segments.findLast((segment) => PLAIN.test(segment) && !/^\.+$/.test(segment))?.toLowerCase()

/** By the last segment, as an equality also fits another spelling of the same path. */
const equalText: IndexKey = {
  ofTest: (matcher) =>
    matcher.in?.map((text) =>
      typeof text === "string" && PLAIN.test(text) ? lastPlain(text.split("/").slice(-1)) : undefined,
    ),
  ofValue: (value, places) => {
    if (typeof value !== "string") return undefined
    const isName = /^\w[\w.-]*$/.test(value)
    const spellings = isName
      ? [value, ...(places.links.get(value) ?? [])]
      : [Condition.fold(value), ...Paths.locations(value, places)]
    return spellings.map((text) => path.posix.basename(text).toLowerCase())
  },
}

const equalNumber: IndexKey = {
  ofTest: (matcher) => matcher.in?.map((number) => (typeof number === "number" ? String(number) : undefined)),
  ofValue: (value) => (typeof value === "number" ? [String(value)] : undefined),
}

const prefixesOf = (text: string): Array<string> =>
  Array.from({ length: Math.min(text.length, LONGEST_PREFIX) }, (_, index) => text.slice(0, index + 1))

const globPrefix: IndexKey = {
  ofTest: (matcher) =>
    matcher.glob?.map((glob) => /^[\w.@:/-][\w.@:/ -]*/.exec(glob)?.[0].slice(0, LONGEST_PREFIX).trim().toLowerCase()),
  ofValue: (value) =>
    typeof value === "string"
      ? [...new Set([value.toLowerCase(), Condition.fold(value)])].flatMap(prefixesOf)
      : undefined,
}

const pathSegment: IndexKey = {
  ofTest: (matcher) =>
    matcher.path?.map((glob) => (/^[\w.@:/*~-]+$/.test(glob) ? lastPlain(glob.split("/")) : undefined)),
  ofValue: (value, places) =>
    typeof value === "string" && !value.includes("\0")
      ? Paths.locations(value, places).flatMap((location) => location.toLowerCase().split("/"))
      : undefined,
}

/** By the first whole label, which tells hosts apart better than `com` does. */
const hostLabel: IndexKey = {
  ofTest: (matcher) =>
    matcher.host?.map((host) => (domainToASCII(host) || host).split(".").find((label) => PLAIN.test(label))),
  ofValue: (value) => (typeof value === "string" ? Condition.hostIn(value)?.split(".") : undefined),
}

const INDEX_KEYS = [equalText, equalNumber, globPrefix, pathSegment, hostLabel]

/** The rules that test one argument in one way, by their place in the policy. */
interface Bucket {
  readonly argument: string
  readonly indexKey: IndexKey
  readonly all: Array<number>
  readonly byKey: Map<string, Array<number>>
}

/** The rules about one tool. */
interface ToolRules {
  readonly always: Array<number>
  readonly buckets: Array<Bucket>
}

const push = <A>(map: Map<string, Array<A>>, key: string, item: A): void =>
  void (map.get(key)?.push(item) ?? map.set(key, [item]))

const addRule = (toolRules: ToolRules, { where = {} }: NamedRule, position: number): void => {
  for (const [argument, condition] of Object.entries(where)) {
    for (const indexKey of argument === "*" ? [] : INDEX_KEYS) {
      const keys = indexKey.ofTest(Condition.matcherOf(condition))
      if (keys === undefined || !keys.every((key) => key !== undefined)) continue
      const known = toolRules.buckets.find((it) => it.argument === argument && it.indexKey === indexKey)
      const bucket: Bucket = known ?? { argument, indexKey, all: [], byKey: new Map() }
      if (known === undefined) toolRules.buckets.push(bucket)
      bucket.all.push(position)
      for (const key of keys) push(bucket.byKey, key, position)
      return
    }
  }
  toolRules.always.push(position)
}

const collect = ({ argument, indexKey, all, byKey }: Bucket, call: Call, into: Array<number>): void => {
  // An allow rule reads no plurals, and fits an empty list.
  const isEmpty = Condition.valuesOf(call.arguments, argument, false).length === 0
  for (const value of isEmpty ? [undefined] : Condition.valuesOf(call.arguments, argument, true)) {
    const keys = value === undefined ? undefined : indexKey.ofValue(value, call.places)
    if (keys === undefined) {
      into.push(...all)
      return
    }
    for (const key of new Set(keys)) into.push(...(byKey.get(key) ?? []))
  }
}

/** Gives, in order, the few rules that may apply to a call. The gate rules on them as it would on all. */
export const make = (rules: ReadonlyArray<NamedRule>): ((call: Call) => ReadonlyArray<NamedRule>) => {
  const anyTool: ToolRules = { always: [], buckets: [] }
  const byTool = new Map<string | undefined, ToolRules>()
  for (const [position, rule] of rules.entries()) {
    if (rule.tool === undefined || rule.tool.some((name) => name.includes("*"))) addRule(anyTool, rule, position)
    else {
      for (const name of rule.tool) {
        const toolRules = byTool.get(name) ?? { always: [], buckets: [] }
        byTool.set(name, toolRules)
        addRule(toolRules, rule, position)
      }
    }
  }
  return (call) => {
    // Its parts are judged under other tools' names, and with other arguments.
    if (call.parts !== undefined) return rules
    const positions: Array<number> = []
    for (const toolRules of [anyTool, byTool.get(call.tool), byTool.get(call.alias)]) {
      if (toolRules === undefined) continue
      positions.push(...toolRules.always)
      for (const bucket of toolRules.buckets) collect(bucket, call, positions)
    }
    return positions
      .sort((left, right) => left - right)
      .map((position, at) => (position === positions[at - 1] ? undefined : rules[position]))
      .filter((rule) => rule !== undefined)
  }
}
