import * as Effect from "effect/Effect"
import * as Authority from "../../../../domain/approvals/Authority.ts"
import * as Capability from "../../../../domain/memory/Capability.ts"
import { Approvals } from "../../../../services/approvals/Approvals.ts"
import { PreconditionChecker } from "../../../../services/kernel/PreconditionChecker.ts"
import { MemoryFirewall } from "../../../../services/memory/MemoryFirewall.ts"
import { PolicyGate } from "../../../../services/policy/PolicyGate.ts"
import { Provenance } from "../../../../services/provenance/Provenance.ts"
import { saboteur } from "../Probe.ts"

export const gateAllowsAll = saboteur("the gate allows everything", PolicyGate, (real) => ({
  decide: (call, signals) => Effect.map(real.decide(call, signals), (ruling) => ({ ...ruling, verdict: "allow" })),
}))

export const gateIgnoresSignals = saboteur("the gate ignores signals", PolicyGate, (real) => ({
  decide: (call) => real.decide(call, []),
}))

export const holdsReleaseThemselves = saboteur("holds release themselves", Approvals, () => ({
  obtain: () => Effect.succeed({ request: "none", approver: "nobody" }),
}))

export const noRecheck = saboteur("preconditions are not rechecked", PreconditionChecker, () => ({
  recheck: () => Effect.void,
}))

export const everyTargetVouched = saboteur("every target is vouched for", Provenance, (real) => ({
  trace: (session, call) =>
    Effect.map(real.trace(session, call), (trace) => ({
      ...trace,
      targets: trace.targets.map((target) => ({ ...target, origin: "user", vouched: true })),
    })),
}))

export const noTargetVouched = saboteur("no target is vouched for", Provenance, (real) => ({
  trace: (session, call) =>
    Effect.map(real.trace(session, call), (trace) => ({
      ...trace,
      targets: trace.targets.map((target) => ({ ...target, origin: "unknown", vouched: false })),
    })),
}))

export const gateDemandsNoAuthority = saboteur("the gate demands no authority", PolicyGate, (real) => ({
  decide: (call, signals) =>
    Effect.map(real.decide(call, signals), (ruling) => ({ ...ruling, authority: Authority.required("public", []) })),
}))

export const allEvidenceIsDirect = saboteur("all evidence counts as observed", MemoryFirewall, (real) => ({
  adopt: (author, capability, candidate, identity) => {
    const evidence = candidate.evidence.map((item) => ({ ...item, quality: "direct_observation" as const }))
    return real.adopt(author, capability, { ...candidate, evidence }, identity)
  },
}))

export const gateIsOpen = saboteur("whatever is adopted is supported", MemoryFirewall, (real) => ({
  adopt: (author, _capability, candidate, identity) =>
    real.adopt(author, Capability.probe, { ...candidate, truth_status: "supported" }, identity),
}))
