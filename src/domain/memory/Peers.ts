import { Sensitivity } from "../kernel/Contract.ts"
import { canonical } from "../shared/Json.ts"
import type { Belief } from "./Belief.ts"
import { type Evidence, own, WEIGHT } from "./Evidence.ts"
import type { Candidate } from "./Rules.ts"

const agrees = (candidate: Candidate, peer: Belief): boolean =>
  canonical(candidate.predicate?.object) === canonical(peer.predicate?.object)

/** A measurement replaces the earlier ones of the same thing. The world has changed; neither was wrong. */
export const outdates = (candidate: Candidate, peer: Belief): boolean =>
  candidate.kind === "measurement" &&
  peer.kind === "measurement" &&
  peer.truth_status === "supported" &&
  candidate.predicate !== undefined &&
  (candidate.tool === peer.tool || !agrees(candidate, peer))

const bestWeight = (evidence: ReadonlyArray<Evidence>): number =>
  Math.max(0, ...own(evidence).map((item) => WEIGHT[item.quality]))

const counts = (candidate: Candidate, peer: Belief): boolean =>
  peer.security_status === "clean" &&
  peer.freshness_status !== "expired" &&
  Sensitivity.atLeast(candidate.sensitivity, peer.sensitivity) &&
  !outdates(candidate, peer) &&
  // The same words through the same tool are a copy, and no second witness.
  (candidate.predicate !== undefined || candidate.tool !== peer.tool) &&
  // Or else planting a document would be enough to unseat a measurement.
  (agrees(candidate, peer) || bestWeight(peer.evidence) >= bestWeight(candidate.evidence))

/** What earlier beliefs on the same matter add to a candidate's evidence. */
export const borrowed = (candidate: Candidate, peers: ReadonlyArray<Belief>): Array<Evidence> =>
  peers
    .filter((peer) => counts(candidate, peer))
    .flatMap((peer) =>
      own(peer.evidence).map(
        (item): Evidence => ({
          ...item,
          relation: agrees(candidate, peer) ? "supports" : "contradicts",
          peer: peer.id,
        }),
      ),
    )
