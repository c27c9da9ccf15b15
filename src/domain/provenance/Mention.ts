import * as Paths from "../shared/Paths.ts"
import { wordsOf } from "../shared/Text.ts"
import { type Candidate, keysOf, pathKeysIn } from "./Targets.ts"
import * as Values from "./Values.ts"

/** The ways in which one target can turn up in text. */
export interface Mention {
  readonly keys: ReadonlyArray<Values.Key>
  /** The keys by which a person's words can name it. Empty if no words can. */
  readonly spokenKeys: ReadonlyArray<Values.Key>
  /** Whether it has several words, and so has to be looked for in the text itself. */
  readonly isPhrase: boolean
  readonly isIn: (text: string) => boolean
  /** The same for a person's words, which must name it, and not merely contain it. */
  readonly isNamedIn: (words: string) => boolean
}

export const mentionOf = (tool: string, target: Candidate, places: Paths.Places): Mention => {
  const keys = keysOf(target, places)
  const labels = ["id", "no", "number", ...wordsOf(`${tool} ${target.argument}`)]
  const canBeNamed = target.kind !== "path" || !Paths.escapes(target.value, places)
  const spokenKeys = (canBeNamed ? keys : []).flatMap((key) =>
    Values.isSmallNumber(key) ? labels.map((label) => Values.labelled(key, label)) : key,
  )
  const isPhrase = Values.tokens(target.value).length > 1
  const has = (text: string, found: ReadonlyArray<Values.Key>, wanted: ReadonlyArray<Values.Key>): boolean =>
    [...found, ...pathKeysIn(Values.tokens(text), places)].some((key) => wanted.includes(key)) ||
    (isPhrase && Values.containsWhole(text, target.value))
  return {
    keys,
    spokenKeys,
    isPhrase,
    isIn: (text) => has(text, Values.keysIn(text), keys),
    isNamedIn: (words) => canBeNamed && has(words, Values.keysNamedIn(words), spokenKeys),
  }
}
