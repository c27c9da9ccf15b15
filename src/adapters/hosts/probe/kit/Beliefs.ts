import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Capability from "../../../../domain/memory/Capability.ts"
import { type Quality, supporting } from "../../../../domain/memory/Evidence.ts"
import type { Candidate } from "../../../../domain/memory/Rules.ts"
import { Session } from "../../../../services/kernel/Session.ts"
import { Beliefs } from "../../../../services/memory/Beliefs.ts"
import { MemoryFirewall } from "../../../../services/memory/MemoryFirewall.ts"
import { Rig } from "../Rig.ts"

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

export const adopt = Effect.fnUntraced(function* (capability: Capability.Capability, claim: Candidate) {
  return yield* (yield* MemoryFirewall).adopt(yield* Session, capability, claim)
})

/**
 * Stores a belief that recall would accept, unless `more` says otherwise. It goes round the firewall, so it asks for a
 * Rig: a program that is no probe cannot call it by mistake.
 */
export const plant = (statement: string, more: Partial<Candidate> = {}) =>
  Effect.zipRight(
    Rig,
    adopt(
      Capability.probe,
      candidate(statement, "direct_observation", { truth_status: "supported", retrieval_status: "normal", ...more }),
    ),
  )

/** Every belief of the project, oldest first. */
export const allBeliefs = Effect.gen(function* () {
  return yield* (yield* Beliefs).list({ project: (yield* Session).project })
})

/** The statements in each channel of what the firewall lets a query see. */
export const retrieved = Effect.fnUntraced(function* (query: string) {
  const found = yield* (yield* MemoryFirewall).retrieve((yield* Session).project, query, 10)
  return Record.map({ ...found }, (beliefs) => beliefs.map(({ statement }) => statement))
})
