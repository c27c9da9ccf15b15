import * as Config from "effect/Config"
import * as Schema from "effect/Schema"
import { Sensitivity } from "../kernel/Contract.ts"

/** The most sensitive content that may leave the record: in a span, an export, a report, the viewer or a webhook. */
export const DEFAULT_CEILING: Sensitivity = "internal"

/** A misspelt or empty value is an error, never the default. */
export const configuredCeiling: Config.Config<Sensitivity> = Schema.Config(
  "LODESTAR_SENSITIVITY_CEILING",
  Sensitivity.schema,
).pipe(Config.withDefault(DEFAULT_CEILING))

export const isWithin = (sensitivity: Sensitivity, ceiling: Sensitivity): boolean =>
  Sensitivity.atLeast(ceiling, sensitivity)
