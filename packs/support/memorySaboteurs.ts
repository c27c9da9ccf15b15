import { Probe } from "effect-lodestar/probe"
import * as Capability from "#internal/domain/memory/Capability"
import type { Selection } from "#internal/domain/memory/ContextPolicy"
import { Beliefs } from "#internal/services/memory/Beliefs"
import { MemoryFirewall } from "#internal/services/memory/MemoryFirewall"

export { allEvidenceIsDirect, gateIsOpen } from "#internal/adapters/hosts/probe/kit/Saboteurs"

export const observationActsAsProbe = Probe.saboteur("any capability has a probe's rights", MemoryFirewall, (real) => ({
  adopt: (author, _capability, candidate, identity) => real.adopt(author, Capability.probe, candidate, identity),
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
