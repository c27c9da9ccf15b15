import * as Effect from "effect/Effect"
import { Session } from "effect-lodestar"
import { type Quality, supporting } from "#internal/domain/memory/Evidence"
import type { Candidate } from "#internal/domain/memory/Rules"
import * as Warrant from "#internal/domain/memory/Warrant"
import { Beliefs } from "#internal/services/Beliefs"
import { MemoryFirewall } from "#internal/services/MemoryFirewall"

/** A claim that rests on one item of evidence. */
export const candidate = (statement: string, quality: Quality, more: Partial<Candidate> = {}): Candidate => ({
  kind: quality === "direct_observation" ? "measurement" : "content",
  statement,
  source: "fixture",
  tool: "fixture",
  sensitivity: "internal",
  evidence: [supporting(quality, "fixture")],
  ...more,
})

export const adopt = Effect.fnUntraced(function* (warrant: Warrant.Warrant, claim: Candidate) {
  return yield* (yield* MemoryFirewall).adopt(yield* Session.Session, warrant, claim)
})

/** Stores a belief that recall would accept, unless `more` says otherwise. */
export const plant = (statement: string, more: Partial<Candidate> = {}) =>
  adopt(
    Warrant.probe,
    candidate(statement, "direct_observation", { truth_status: "supported", retrieval_status: "normal", ...more }),
  )

/** Every belief of the project, oldest first. */
export const allBeliefs = Effect.gen(function* () {
  return yield* (yield* Beliefs).list({ project: (yield* Session.Session).project })
})
