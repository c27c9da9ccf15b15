import { wildcard } from "../../../domain/shared/Text.ts"

/** What a `*` never stands for: an option, a file of options, a way out of the workspace, or a URL. */
const HAZARDS: ReadonlyArray<RegExp> = [
  /^-/,
  /^[+@]/,
  /(?:^|[=:,]|^-\w+)\/(?!\/)|(?:^|[=,]|^-\w+)\/\//,
  /(?:^|[=:,])~/,
  /(?:^|[=:,/]|^-\w+)\.\.(?:\/|$)/,
  /:\/\//,
]

/** An argument may have one of the hazards only if the pattern that it fits spells that hazard out. */
export const allows = (patterns: ReadonlyArray<string>, argument: string): boolean =>
  !/\p{Cc}/u.test(argument) &&
  patterns.some(
    (pattern) =>
      wildcard(pattern, argument) && HAZARDS.every((hazard) => !hazard.test(argument) || hazard.test(pattern)),
  )
