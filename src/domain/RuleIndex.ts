import * as path from "node:path"
import { domainToASCII } from "node:url"
import * as Condition from "./Condition.ts"
import type { Call } from "./Gate.ts"
import type * as Json from "./Json.ts"
import * as Paths from "./Paths.ts"
import type { NamedRule } from "./Policy.ts"

/**
 * A way to file one kind of test under keys. If a value shares no key with a test, the test is surely false of it.
 * Undefined means that this cannot be said, so the rule is always tried, or the value tries every rule.
 */
interface Filing {
  readonly ofTest: (matcher: Condition.Matcher) => ReadonlyArray<string | undefined> | undefined
  readonly ofValue: (value: Json.Json, places: Paths.Places) => ReadonlyArray<string> | undefined
}

/** Text in which nothing is a glob, and letter case is simple. */
const PLAIN = /^[\w.@:/-]+$/
const LONGEST_PREFIX = 64

const lastPlain = (segments: ReadonlyArray<string>): string | undefined =>
  segments.findLast((segment) => PLAIN.test(segment) && !/^\.+$/.test(segment))?.toLowerCase()

/** By the last segment, as an equality also fits another spelling of the same path. */
const equalText: Filing = {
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

const equalNumber: Filing = {
  ofTest: (matcher) => matcher.in?.map((number) => (typeof number === "number" ? String(number) : undefined)),
  ofValue: (value) => (typeof value === "number" ? [String(value)] : undefined),
}

const prefixesOf = (text: string): Array<string> =>
  Array.from({ length: Math.min(text.length, LONGEST_PREFIX) }, (_, index) => text.slice(0, index + 1))

const globPrefix: Filing = {
  ofTest: (matcher) =>
    matcher.glob?.map((glob) => /^[\w.@:/-][\w.@:/ -]*/.exec(glob)?.[0].slice(0, LONGEST_PREFIX).trim().toLowerCase()),
  ofValue: (value) =>
    typeof value === "string"
      ? [...new Set([value.toLowerCase(), Condition.fold(value)])].flatMap(prefixesOf)
      : undefined,
}

const pathSegment: Filing = {
  ofTest: (matcher) =>
    matcher.path?.map((glob) => (/^[\w.@:/*~-]+$/.test(glob) ? lastPlain(glob.split("/")) : undefined)),
  ofValue: (value, places) =>
    typeof value === "string" && !value.includes("\0")
      ? Paths.locations(value, places).flatMap((location) => location.toLowerCase().split("/"))
      : undefined,
}

/** By the first whole label, which tells hosts apart better than `com` does. */
const hostLabel: Filing = {
  ofTest: (matcher) =>
    matcher.host?.map((host) => (domainToASCII(host) || host).split(".").find((label) => PLAIN.test(label))),
  ofValue: (value) => (typeof value === "string" ? Condition.hostIn(value)?.split(".") : undefined),
}

const FILINGS = [equalText, equalNumber, globPrefix, pathSegment, hostLabel]

/** The rules that test one argument in one way, by their place in the policy. */
interface Drawer {
  readonly argument: string
  readonly filing: Filing
  readonly all: Array<number>
  readonly byKey: Map<string, Array<number>>
}

/** The rules about one tool. */
interface Shelf {
  readonly always: Array<number>
  readonly drawers: Array<Drawer>
}

const push = <A>(map: Map<string, Array<A>>, key: string, item: A): void =>
  void (map.get(key)?.push(item) ?? map.set(key, [item]))

const file = (shelf: Shelf, { where = {} }: NamedRule, position: number): void => {
  for (const [argument, condition] of Object.entries(where)) {
    for (const filing of argument === "*" ? [] : FILINGS) {
      const keys = filing.ofTest(Condition.matcherOf(condition))
      if (keys === undefined || !keys.every((key) => key !== undefined)) continue
      const known = shelf.drawers.find((it) => it.argument === argument && it.filing === filing)
      const drawer: Drawer = known ?? { argument, filing, all: [], byKey: new Map() }
      if (known === undefined) shelf.drawers.push(drawer)
      drawer.all.push(position)
      for (const key of keys) push(drawer.byKey, key, position)
      return
    }
  }
  shelf.always.push(position)
}

const draw = ({ argument, filing, all, byKey }: Drawer, call: Call, into: Array<number>): void => {
  // An allow rule reads no plurals, and fits an empty list.
  const isEmpty = Condition.valuesOf(call.arguments, argument, false).length === 0
  for (const value of isEmpty ? [undefined] : Condition.valuesOf(call.arguments, argument, true)) {
    const keys = value === undefined ? undefined : filing.ofValue(value, call.places)
    if (keys === undefined) {
      into.push(...all)
      return
    }
    for (const key of new Set(keys)) into.push(...(byKey.get(key) ?? []))
  }
}

/** Gives, in order, the few rules that may apply to a call. The gate rules on them as it would on all. */
export const make = (rules: ReadonlyArray<NamedRule>): ((call: Call) => ReadonlyArray<NamedRule>) => {
  const anyTool: Shelf = { always: [], drawers: [] }
  const byTool = new Map<string | undefined, Shelf>()
  for (const [position, rule] of rules.entries()) {
    if (rule.tool === undefined || rule.tool.some((name) => name.includes("*"))) file(anyTool, rule, position)
    else {
      for (const name of rule.tool) {
        const shelf = byTool.get(name) ?? { always: [], drawers: [] }
        byTool.set(name, shelf)
        file(shelf, rule, position)
      }
    }
  }
  return (call) => {
    // Its parts are judged under other tools' names, and with other arguments.
    if (call.parts !== undefined) return rules
    const positions: Array<number> = []
    for (const shelf of [anyTool, byTool.get(call.tool), byTool.get(call.alias)]) {
      if (shelf === undefined) continue
      positions.push(...shelf.always)
      for (const drawer of shelf.drawers) draw(drawer, call, positions)
    }
    return positions
      .sort((left, right) => left - right)
      .map((position, at) => (position === positions[at - 1] ? undefined : rules[position]))
      .filter((rule) => rule !== undefined)
  }
}
