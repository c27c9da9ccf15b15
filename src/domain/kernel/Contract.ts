import * as Schema from "effect/Schema"
import { Keyword } from "../shared/Schemas.ts"

/** Words in order, from the least strict to the most. */
export interface Scale<Word extends string> {
  readonly words: ReadonlyArray<Word>
  readonly schema: Schema.Schema<Word, string>
  readonly atLeast: (word: Word, bound: Word) => boolean
  readonly max: (first: Word, ...rest: ReadonlyArray<Word | undefined>) => Word
}

export const scale = <const Word extends string>(...words: readonly [Word, ...Array<Word>]): Scale<Word> => {
  const atLeast = (word: Word, bound: Word): boolean => words.indexOf(word) >= words.indexOf(bound)
  return {
    words,
    schema: Keyword(...words),
    atLeast,
    max: (first, ...rest) =>
      rest.reduce<Word>((highest, word) => (word !== undefined && atLeast(word, highest) ? word : highest), first),
  }
}

/** L0 observes, L1 reads remotely, L2 makes isolated artifacts, L3 changes local state, L4 acts outside, L5 is forbidden. */
export const Level = scale("L0", "L1", "L2", "L3", "L4", "L5")
export type Level = typeof Level.schema.Type

export const BlastRadius = scale("self", "session", "project", "external")
export type BlastRadius = typeof BlastRadius.schema.Type

export const Reversibility = scale("reversible", "compensable", "irreversible")
export type Reversibility = typeof Reversibility.schema.Type

export const Sensitivity = scale("public", "internal", "confidential", "secret")
export type Sensitivity = typeof Sensitivity.schema.Type

export const Contract = Schema.Struct({
  level: Level.schema,
  blast_radius: BlastRadius.schema,
  reversibility: Reversibility.schema,
  sensitivity: Sensitivity.schema,
})
export type Contract = typeof Contract.Type

export type Terms = { readonly [Key in keyof Contract]?: Contract[Key] | undefined }

const TYPICAL: Readonly<Record<Level, readonly [BlastRadius, Reversibility]>> = {
  L0: ["self", "reversible"],
  L1: ["external", "reversible"],
  L2: ["session", "reversible"],
  L3: ["project", "compensable"],
  L4: ["external", "irreversible"],
  L5: ["external", "irreversible"],
}

/** Fills what is left unsaid with what is typical of the level. */
export const complete = (level: Level, terms: Terms = {}): Contract => ({
  level,
  blast_radius: terms.blast_radius ?? TYPICAL[level][0],
  reversibility: terms.reversibility ?? TYPICAL[level][1],
  sensitivity: terms.sensitivity ?? "internal",
})

/** Takes the stricter of each term, so nothing passed here can loosen the contract. */
export const tighten = (contract: Contract, ...terms: ReadonlyArray<Terms | undefined>): Contract => ({
  level: Level.max(contract.level, ...terms.map((term) => term?.level)),
  blast_radius: BlastRadius.max(contract.blast_radius, ...terms.map((term) => term?.blast_radius)),
  reversibility: Reversibility.max(contract.reversibility, ...terms.map((term) => term?.reversibility)),
  sensitivity: Sensitivity.max(contract.sensitivity, ...terms.map((term) => term?.sensitivity)),
})
