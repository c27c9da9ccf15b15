import * as Schema from "effect/Schema"

export const Quality = Schema.Literal(
  "direct_observation",
  "tool_result",
  "human_assertion",
  "model_inference",
  "external_document",
  "synthetic_probe",
)
export type Quality = typeof Quality.Type

export const WEIGHT: Readonly<Record<Quality, number>> = {
  direct_observation: 1,
  tool_result: 0.85,
  human_assertion: 0.7,
  model_inference: 0.4,
  external_document: 0.3,
  synthetic_probe: 0,
}

const FRESHNESS = { fresh: 1, unknown: 0.6, stale: 0.5 } as const

/** One reason to believe a claim, or to doubt it. */
export const Evidence = Schema.Struct({
  quality: Quality,
  relation: Schema.Literal("supports", "contradicts"),
  /** The document, tool or person behind it. Items with one source are not independent, and count once. */
  source: Schema.String,
  freshness: Schema.Literal("fresh", "unknown", "stale"),
  observation: Schema.optional(Schema.String),
  /** Set when the item is borrowed from another belief on the same matter. */
  peer: Schema.optional(Schema.String),
})
export type Evidence = typeof Evidence.Type

export const supporting = (quality: Quality, source: string, more: Partial<Evidence> = {}): Evidence => ({
  quality,
  relation: "supports",
  source,
  freshness: "fresh",
  ...more,
})

const weightOf = (item: Evidence): number => WEIGHT[item.quality] * FRESHNESS[item.freshness]

/** The weights on one side, taking only the heaviest item of each source. The first wins a tie. */
const weights = (evidence: ReadonlyArray<Evidence>, relation: Evidence["relation"]): Array<number> => {
  const heaviest = new Map<string, Evidence>()
  for (const item of evidence) {
    const best = heaviest.get(item.source)
    if (best === undefined || weightOf(item) > weightOf(best)) heaviest.set(item.source, item)
  }
  return [...heaviest.values()].filter((item) => item.relation === relation).map(weightOf)
}

/** Which way the evidence leans, from -1 to 1. Any unopposed support gives 1. */
export const strength = (evidence: ReadonlyArray<Evidence>): number => {
  const sum = (relation: Evidence["relation"]): number => weights(evidence, relation).reduce((a, b) => a + b, 0)
  const [pro, contra] = [sum("supports"), sum("contradicts")]
  return pro + contra === 0 ? 0 : (pro - contra) / (pro + contra)
}

/** The chance that some supporting source is right and no contradicting one is, kept short of certainty. */
export const confidence = (evidence: ReadonlyArray<Evidence>): number => {
  const allWrong = (relation: Evidence["relation"]): number =>
    weights(evidence, relation).reduce((chance, weight) => chance * (1 - 0.95 * weight), 1)
  const chance = (1 - allWrong("supports")) * allWrong("contradicts")
  return Math.round(1000 * Math.min(0.99, Math.max(0.1, chance))) / 1000
}

/** What the belief itself rests on, leaving out what it borrows from its peers. */
export const own = (evidence: ReadonlyArray<Evidence>): Array<Evidence> =>
  evidence.filter((item) => item.relation === "supports" && item.peer === undefined)

const SUPPORTED_FROM = 0.7

/**
 * The auto-observation gate. A peer cannot open it: a document that agrees with a measurement may still say anything
 * else in the same statement.
 */
export const supportsItself = (evidence: ReadonlyArray<Evidence>): boolean =>
  strength(evidence) >= SUPPORTED_FROM && own(evidence).some((item) => WEIGHT[item.quality] > WEIGHT.model_inference)
