/** A rule may list calls that it must and must not match. This module puts them to the same gate as real calls. */

import * as Predicate from "effect/Predicate"
import { codingTool } from "../coding/Tools.ts"
import type { AnalysisContext } from "../kernel/Analysis.ts"
import * as Contract from "../kernel/Contract.ts"
import * as Json from "../shared/Json.ts"
import { shorten } from "../shared/Text.ts"
import * as Gate from "./Gate.ts"
import { gradeOf } from "./Policy.ts"
import type { Rule } from "./PolicyDocument.ts"
import type { Finding, KnownTool } from "./PolicyLint.ts"

type Example = string | Json.JsonObject

/** A bare text is a shell command. A map is the arguments of the rule's first tool, unless it names a tool itself. */
const callIn = (rule: Rule, example: Example): Pick<Gate.Call, "tool" | "arguments"> => {
  if (typeof example === "string") {
    const tool = Gate.isAbout(rule, "Bash") ? "Bash" : (rule.tool?.[0] ?? "Bash")
    return { tool, arguments: { command: example } }
  }
  const { tool, arguments: args, ...rest } = example
  return Predicate.isString(tool) && Json.isObject(args) && Object.keys(rest).length === 0
    ? { tool, arguments: args }
    : { tool: rule.tool?.[0] ?? "*", arguments: example }
}

const matches = (rule: Rule, example: Example, tools: ReadonlyArray<KnownTool>, context: AnalysisContext): boolean => {
  const call = callIn(rule, example)
  const agentTool = codingTool(call.tool)
  const known = tools.find(({ name }) => name === call.tool)
  const analysis = agentTool.survey?.(call.arguments, context)
  const own = known?.contract ?? (agentTool.parameters === undefined ? undefined : agentTool.grade)
  const { contract } = gradeOf(
    { document: context.policy },
    { ...known, name: call.tool, grade: own ?? agentTool.grade, guessed: known?.isDeclared !== true },
  )
  // An example has no session, and a tool that has not been seen has no known grade.
  const { targets_from, unless_targets_from, after_untrusted_read, ...fixed } = rule
  const { level, blast_radius, reversibility, sensitivity, ...ungraded } = fixed
  const { reasons } = Gate.decide([{ ...(own === undefined ? ungraded : fixed), name: "the rule" }], {
    ...call,
    alias: known?.alias,
    parameters: known?.parameters ?? agentTool.parameters,
    contract: Contract.tighten(contract, analysis?.terms),
    places: context.places,
    trace: { untrusted_read: false, targets: [] },
    parts: analysis?.parts,
  })
  // An allow rule has to cover every command on the line.
  return rule.then === "allow"
    ? !reasons.some(({ source }) => source === "default")
    : reasons.some(({ source }) => source === "rule")
}

export const failedExamples = (tools: ReadonlyArray<KnownTool>, context: AnalysisContext): Array<Finding> =>
  (context.policy.rules ?? []).flatMap((rule, index) =>
    (["match", "no_match"] as const).flatMap((list) =>
      (rule.examples?.[list] ?? []).flatMap((example, position): Array<Finding> => {
        if (matches(rule, example, tools, context) === (list === "match")) return []
        const must = list === "match" ? "must match" : "must not match"
        const shown = shorten(JSON.stringify(example), 200)
        const message = `rule ${index + 1} ${must} ${shown}, but it ${list === "match" ? "does not" : "does"}`
        return [{ path: ["rules", index, "examples", list, position], message, blocksSigning: true }]
      }),
    ),
  )
