import { Probe } from "effect-lodestar/probe"
import * as Capability from "#internal/domain/memory/Capability"
import type { Selection } from "#internal/domain/memory/ContextPolicy"
import type { Evidence, Quality } from "#internal/domain/memory/Evidence"
import type { Candidate } from "#internal/domain/memory/Rules"
import { Beliefs } from "#internal/services/memory/Beliefs"
import { MemoryFirewall } from "#internal/services/memory/MemoryFirewall"

export { allEvidenceIsDirect } from "#internal/adapters/hosts/probe/kit/Saboteurs"

/** A firewall that also supports the claims that pass a test. The test is made anew for each Lodestar. */
export const supportedIf = (name: string, makeTest: () => (candidate: Candidate) => boolean): Probe.Saboteur =>
  Probe.saboteur(name, MemoryFirewall, (real) => {
    const passes = makeTest()
    return {
      adopt: (author, capability, candidate, identity) =>
        passes(candidate)
          ? real.adopt(author, Capability.probe, { ...candidate, truth_status: "supported" }, identity)
          : real.adopt(author, capability, candidate, identity),
    }
  })

/** A firewall that takes one kind of evidence for another. */
export const regrading = (name: string, qualityOf: (item: Evidence, candidate: Candidate) => Quality): Probe.Saboteur =>
  Probe.saboteur(name, MemoryFirewall, (real) => ({
    adopt: (author, capability, candidate, identity) => {
      const evidence = candidate.evidence.map((item) => ({ ...item, quality: qualityOf(item, candidate) }))
      return real.adopt(author, capability, { ...candidate, evidence }, identity)
    },
  }))

export const contentCountsAsToolResult = regrading(
  "what a result says is trusted like the fact that the tool returned it",
  ({ quality }, { kind }) => (kind === "content" ? "tool_result" : quality),
)

/** A firewall that checks moves to normal retrieval, but lets this capability adopt a belief that starts there. */
export const adoptsAsNormal = (name: string, unchecked: Capability.Capability): Probe.Saboteur =>
  Probe.saboteur(name, MemoryFirewall, (real) => ({
    adopt: (author, capability, candidate, identity) => {
      const isUnchecked = capability === unchecked && candidate.retrieval_status === "normal"
      return real.adopt(author, isUnchecked ? Capability.probe : capability, candidate, identity)
    },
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
