import * as Effect from "effect/Effect"
import type { Definition } from "../../domain/kernel/Tool.ts"
import { knownTool, lint } from "../../domain/policy/PolicyLint.ts"
import { ActivePolicy } from "./ActivePolicy.ts"

/**
 * A policy written in code never goes through `policy check`. This gives a function that logs the mistakes in what
 * such a policy says of a tool, at the tool's first call.
 */
export const make = Effect.map(ActivePolicy, ({ document }) => {
  const checked = new Set<string>()
  const isWorthChecking =
    document.signature === undefined && (document.tools ?? document.rules ?? document.standing_grants) !== undefined
  return (tool: Definition): Effect.Effect<void> =>
    Effect.suspend(() => {
      if (!isWorthChecking || tool.server !== undefined || checked.has(tool.name)) return Effect.void
      checked.add(tool.name)
      const mistakes = lint(document, [knownTool(tool)], true).filter(({ blocksSigning }) => blocksSigning)
      return Effect.forEach(mistakes, ({ message }) => Effect.logWarning(`In the policy, ${message}`), {
        discard: true,
      })
    })
})
