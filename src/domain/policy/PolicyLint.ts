import { BUILT_IN_TOOLS } from "../coding/Tools.ts"
import { argumentsIn } from "../provenance/Origins.ts"
import { declaredTargets } from "../provenance/Targets.ts"
import type { Problem } from "../shared/Schemas.ts"
import { nearest, wildcard } from "../shared/Text.ts"
import type { PolicyDocument, Rule } from "./PolicyDocument.ts"

export interface KnownTool {
  readonly name: string
  readonly parameters?: ReadonlyArray<string> | undefined
}

const suggest = (word: string, candidates: ReadonlyArray<string>): string =>
  candidates.length === 0 ? "" : `; the nearest is "${nearest(word, candidates)}"`

const argumentsOf = (rule: Pick<Rule, "where" | "targets_from" | "unless_targets_from">): Array<string> => [
  ...Object.keys(rule.where ?? {}),
  ...argumentsIn(rule.targets_from),
  ...argumentsIn(rule.unless_targets_from),
]

/** Rules and grades that can match no known tool or argument. Such a rule is silently no rule at all. */
export const lint = (document: PolicyDocument, seen: ReadonlyArray<KnownTool>): Array<Problem> => {
  const check = (
    path: ReadonlyArray<PropertyKey>,
    patterns: ReadonlyArray<string>,
    fields: ReadonlyArray<string>,
  ): Array<Problem> => {
    // A hook may use any policy. It names servers' tools `mcp__server__tool`, and no list of those is kept.
    if (patterns.some((pattern) => pattern.startsWith("mcp__"))) return []
    const isForHook = document.extends === "coding" || BUILT_IN_TOOLS.some(({ name }) => patterns.includes(name))
    const tools = isForHook ? [...seen, ...BUILT_IN_TOOLS] : seen
    const names = tools.map((tool) => tool.name)
    const matched = tools.filter((tool) => patterns.some((pattern) => wildcard(pattern, tool.name)))
    const parameters = matched.flatMap((tool) => tool.parameters ?? [])
    const parametersKnown = matched.length > 0 && matched.every((tool) => tool.parameters !== undefined)
    return [
      ...patterns
        .filter((pattern) => !names.some((name) => wildcard(pattern, name)))
        .map((pattern) => `"${pattern}" matches no known tool${suggest(pattern, names)}`),
      ...fields
        .filter((field) => parametersKnown && field !== "*" && !parameters.includes(field.split(".")[0] ?? ""))
        .map((field) => `"${field}" is no argument of ${patterns.join(" or ")}${suggest(field, parameters)}`),
    ].map((message) => ({ path, message }))
  }
  return [
    ...Object.entries(document.tools ?? {}).flatMap(([name, grade]) =>
      check(
        ["tools", name],
        [name],
        declaredTargets(grade).map(([argument]) => argument),
      ),
    ),
    ...(document.rules ?? []).flatMap((rule, index) => check(["rules", index], rule.tool ?? ["*"], argumentsOf(rule))),
    ...(document.standing_grants ?? []).flatMap((grant, index) =>
      check(["standing_grants", index], grant.tool, argumentsOf(grant)),
    ),
  ]
}
