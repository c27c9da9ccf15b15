import * as Effect from "effect/Effect"
import { Probe } from "effect-lodestar/probe"
import type { Call } from "#internal/domain/policy/Gate"
import { type Reason, Verdict } from "#internal/domain/policy/Ruling"
import { PreconditionChecker } from "#internal/services/kernel/PreconditionChecker"
import { Proposals } from "#internal/services/kernel/Proposals"
import { PolicyGate } from "#internal/services/policy/PolicyGate"
import { type Found, ValueIndex } from "#internal/services/provenance/ValueIndex"

/** A gate that gathers the wrong reasons, and then takes the strictest of them as usual. */
export const gateWithReasons = (
  name: string,
  change: (reasons: ReadonlyArray<Reason>, call: Call) => ReadonlyArray<Reason>,
): Probe.Saboteur =>
  Probe.saboteur(name, PolicyGate, (real) => ({
    decide: (call, signals) =>
      Effect.map(real.decide(call, signals), (ruling) => {
        const reasons = change(ruling.reasons, call)
        return { ...ruling, reasons, verdict: Verdict.max("allow", ...reasons.map(({ verdict }) => verdict)) }
      }),
  }))

export const allowRuleOutranksSignals = gateWithReasons("an allow rule outranks a sentinel", (reasons) =>
  reasons.some(({ source, verdict }) => source === "rule" && verdict === "allow")
    ? reasons.filter(({ source }) => source !== "sentinel")
    : reasons,
)

export const textCountsAsPrompt = Probe.saboteur(
  "a value in a tool's result counts as one in the prompt",
  ValueIndex,
  (real) => ({
    find: (...args) =>
      Effect.map(
        real.find(...args),
        (found): Found =>
          (key, role) =>
            found(key, role) ?? (role === "user" ? found(key, "text") : undefined),
      ),
  }),
)

export const gradedTooLow = Probe.saboteur("a tool that acts outside is graded L3", Proposals, (real) => ({
  propose: (session, tool, ...rest) =>
    real.propose(
      session,
      tool.grade.level === "L4" ? { ...tool, grade: { ...tool.grade, level: "L3" } } : tool,
      ...rest,
    ),
}))

export const snapshotAfterApproval = Probe.saboteur(
  "the state to compare with is read after the approval",
  PreconditionChecker,
  (real) => ({
    recheck: (checks, expected) =>
      Effect.flatMap(real.expect(checks), (late) => real.recheck(checks, Object.assign(expected, late))),
  }),
)
