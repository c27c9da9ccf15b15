import * as Authority from "./Authority.ts"
import * as Condition from "./Condition.ts"
import type { Contract } from "./Contract.ts"
import type { Json } from "./Json.ts"
import type { Places } from "./Paths.ts"
import type { NamedRule } from "./Policy.ts"
import { allFrom } from "./provenance/Origins.ts"
import { type Reason, type Ruling, Verdict } from "./Ruling.ts"
import { wildcard } from "./Text.ts"
import type { Trace } from "./Trace.ts"

/** All that the gate looks at. */
export interface Call {
  readonly tool: string
  readonly server?: string | undefined
  /** The arguments that the tool declares, when its schema is known. */
  readonly parameters: ReadonlyArray<string> | undefined
  readonly arguments: Json
  readonly contract: Contract
  readonly places: Places
  readonly trace: Trace
}

/** An absent argument counts as unknown, unless a wildcard merely swept in a tool that has no such argument. */
export const subjectOf = (call: Call, tools: ReadonlyArray<string> | undefined): Condition.Subject => ({
  arguments: call.arguments,
  places: call.places,
  expects: (argument) => (tools?.includes(call.tool) || call.parameters?.includes(argument)) ?? false,
})

export const isAbout = ({ tool: patterns }: Pick<NamedRule, "tool">, tool: string): boolean =>
  patterns?.some((pattern) => wildcard(pattern, tool)) ?? true

const applies = (rule: NamedRule, call: Call): Condition.Truth => {
  const among = <A>(allowed: ReadonlyArray<A> | undefined, value: A): boolean => allowed?.includes(value) ?? true
  const { targets, untrusted_read } = call.trace
  const selected =
    isAbout(rule, call.tool) &&
    among(rule.level, call.contract.level) &&
    among(rule.blast_radius, call.contract.blast_radius) &&
    among(rule.reversibility, call.contract.reversibility) &&
    among(rule.sensitivity, call.contract.sensitivity) &&
    (rule.after_untrusted_read ?? untrusted_read) === untrusted_read &&
    (rule.targets_from === undefined || allFrom(rule.targets_from, targets)) &&
    (rule.unless_targets_from === undefined || !allFrom(rule.unless_targets_from, targets))
  const quantifier = rule.then === "allow" ? "every" : "any"
  return selected && Condition.evaluate(rule.where ?? {}, subjectOf(call, rule.tool), quantifier)
}

const VERBS: Readonly<Record<Verdict, string>> = { allow: "allows", hold: "holds", deny: "denies" }

const ruleReason = (rule: NamedRule, truth: Condition.Truth): Reason => {
  const doubt = truth === true ? "" : ` (its condition on ${Object.keys(rule.where ?? {}).join(", ")} may apply)`
  const because = rule.because === undefined ? "" : `: ${rule.because}`
  return { source: "rule", verdict: rule.then, message: `${rule.name} ${VERBS[rule.then]} it${doubt}${because}` }
}

const floor = ({ level }: Contract): Array<Reason> => {
  if (level === "L5") return [{ source: "floor", verdict: "deny", message: "the L5 floor forbids it" }]
  return level === "L4" ? [{ source: "floor", verdict: "hold", message: "the L4 floor requires approval" }] : []
}

/**
 * The strictest reason wins, whatever the order of the rules. A rule that cannot be evaluated still holds or denies,
 * but never counts as a match. `signals` come from provenance, sentinels and calibration, and can only tighten.
 */
export const decide = (rules: ReadonlyArray<NamedRule>, call: Call, signals: ReadonlyArray<Reason> = []): Ruling => {
  const applying = rules
    .map((rule) => ({ rule, truth: applies(rule, call) }))
    .filter(({ rule, truth }) => truth === true || (truth === "unknown" && rule.then !== "allow"))
  const reasons: Array<Reason> = [
    ...signals,
    ...applying.map(({ rule, truth }) => ruleReason(rule, truth)),
    ...floor(call.contract),
  ]
  if (!applying.some(({ truth }) => truth === true)) {
    reasons.push({ source: "default", verdict: "deny", message: "no rule matches it, and the default is to deny" })
  }
  const demands = applying.flatMap(({ rule }) => rule.authority ?? [])
  return {
    verdict: Verdict.max("allow", ...reasons.map((reason) => reason.verdict)),
    reasons,
    authority: Authority.required(call.contract.sensitivity, demands),
    ...(demands.length > 0 && { demanded: true }),
  }
}
