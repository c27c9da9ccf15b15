import { Probe } from "effect-lodestar/probe"
import type { Selection } from "#internal/domain/memory/ContextPolicy"
import * as Warrant from "#internal/domain/memory/Warrant"
import { Beliefs } from "#internal/services/Beliefs"
import { MemoryFirewall } from "#internal/services/MemoryFirewall"

export { allEvidenceIsDirect, gateIsOpen } from "#internal/adapters/hosts/probe/kit/Saboteurs"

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
