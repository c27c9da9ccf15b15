import { shortDigest } from "../shared/Hash.ts"
import type { Claim, Predicate } from "./Belief.ts"

/** Subject and relation are hashed as a pair, so no two pairs run together. */
export const topicAbout = (project: string, { subject, relation }: Omit<Predicate, "object">): string =>
  shortDigest([project, subject, relation])

/** Letter case, spacing and a closing full stop do not make a text another. */
export const wording = (statement: string): string =>
  statement.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim().replace(/\.$/, "")

/** The matter that a claim speaks to. Without a predicate, only the same words speak to the same matter. */
export const topicOf = (project: string, claim: Pick<Claim, "statement" | "predicate">): string =>
  claim.predicate === undefined
    ? shortDigest([project, wording(claim.statement)])
    : topicAbout(project, claim.predicate)
