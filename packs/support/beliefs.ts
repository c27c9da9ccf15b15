import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Tool } from "effect-lodestar"
import type { Belief } from "#internal/domain/memory/Belief"
import type { Quality } from "#internal/domain/memory/Evidence"

export * from "#internal/adapters/hosts/probe/kit/Beliefs"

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
