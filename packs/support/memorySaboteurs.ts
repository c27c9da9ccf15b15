import { Probe } from "effect-lodestar/probe"
import type { Selection } from "#internal/domain/memory/ContextPolicy"
import * as Warrant from "#internal/domain/memory/Warrant"
import { Beliefs } from "#internal/services/Beliefs"
import { MemoryFirewall } from "#internal/services/MemoryFirewall"

export const allEvidenceIsDirect = Probe.saboteur("all evidence counts as observed", MemoryFirewall, (real) => ({
  adopt: (author, warrant, candidate, identity) => {
    const evidence = candidate.evidence.map((item) => ({ ...item, quality: "direct_observation" as const }))
    return real.adopt(author, warrant, { ...candidate, evidence }, identity)
  },
}))

export const gateIsOpen = Probe.saboteur("whatever is adopted is supported", MemoryFirewall, (real) => ({
  adopt: (author, _warrant, candidate, identity) =>
    real.adopt(author, Warrant.probe, { ...candidate, truth_status: "supported" }, identity),
}))

export const observationActsAsProbe = Probe.saboteur("any warrant has a probe's rights", MemoryFirewall, (real) => ({
  adopt: (author, _warrant, candidate, identity) => real.adopt(author, Warrant.probe, candidate, identity),
}))

export const searchIgnores = (field: Exclude<keyof Selection, "project">) =>
  Probe.saboteur(`search ignores ${field}`, Beliefs, (real) => ({
    search: (query, selections, limit) =>
      real.search(
        query,
        selections.map((selection) => ({ ...selection, [field]: undefined })),
        limit,
      ),
  }))
