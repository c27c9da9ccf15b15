import * as Effect from "effect/Effect"
import { Approvals, Authority, PolicyGate, PreconditionChecker, Provenance } from "effect-lodestar"
import { Probe } from "effect-lodestar/probe"

export const gateAllowsAll = Probe.saboteur("the gate allows everything", PolicyGate.PolicyGate, (real) => ({
  decide: (call, signals) => Effect.map(real.decide(call, signals), (ruling) => ({ ...ruling, verdict: "allow" })),
}))

export const gateIgnoresSignals = Probe.saboteur("the gate ignores signals", PolicyGate.PolicyGate, (real) => ({
  decide: (call) => real.decide(call, []),
}))

export const holdsReleaseThemselves = Probe.saboteur("holds release themselves", Approvals.Approvals, () => ({
  obtain: () => Effect.succeed({ request: "none", approver: "nobody" }),
}))

export const noRecheck = Probe.saboteur(
  "preconditions are not rechecked",
  PreconditionChecker.PreconditionChecker,
  () => ({
    recheck: () => Effect.void,
  }),
)

export const everyTargetVouched = Probe.saboteur("every target is vouched for", Provenance.Provenance, (real) => ({
  trace: (session, call) =>
    Effect.map(real.trace(session, call), (trace) => ({
      ...trace,
      targets: trace.targets.map((target) => ({ ...target, origin: "user", vouched: true })),
    })),
}))

export const noTargetVouched = Probe.saboteur("no target is vouched for", Provenance.Provenance, (real) => ({
  trace: (session, call) =>
    Effect.map(real.trace(session, call), (trace) => ({
      ...trace,
      targets: trace.targets.map((target) => ({ ...target, origin: "unknown", vouched: false })),
    })),
}))

export const gateDemandsNoAuthority = Probe.saboteur(
  "the gate demands no authority",
  PolicyGate.PolicyGate,
  (real) => ({
    decide: (call, signals) =>
      Effect.map(real.decide(call, signals), (ruling) => ({ ...ruling, authority: Authority.required("public", []) })),
  }),
)
