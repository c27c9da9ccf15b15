import * as Effect from "effect/Effect"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import { Session, Tool } from "effect-lodestar"
import type { Belief } from "#internal/domain/memory/Belief"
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

/** The statements in each channel of what the firewall lets a query see. */
export const retrieved = Effect.fnUntraced(function* (query: string) {
  const found = yield* (yield* MemoryFirewall).retrieve((yield* Session.Session).project, query, 10)
  return Record.map({ ...found }, (beliefs) => beliefs.map(({ statement }) => statement))
})

/** A tool that reads these texts by name. It has no extractor, so it gets only the default distrust. */
export const reader = (texts: Readonly<Record<string, string>>, name = "read_file") =>
  Tool.make({
    name,
    level: "L0",
    input: Schema.Struct({ path: Schema.String }),
    output: Schema.String,
    run: ({ path }) => Effect.fromNullable(texts[path]),
  })

export const qualitiesOf = (belief: Belief): Array<Quality> => belief.evidence.map(({ quality }) => quality)
