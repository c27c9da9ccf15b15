import * as Effect from "effect/Effect"
import { Computed } from "../../../domain/Calibration.ts"
import { isWithin } from "../../../domain/Ceiling.ts"
import { Sensitivity } from "../../../domain/Contract.ts"
import type { StoreError } from "../../../domain/Errors.ts"
import { highest, reader, veil } from "../../../domain/story/Veil.ts"
import { passAuthor } from "../../../domain/Upkeep.ts"
import { Beliefs } from "../../../services/Beliefs.ts"
import type { Store } from "../../../services/Store.ts"
import * as StoryEvents from "../../../services/StoryEvents.ts"
import type { CalibrationRun } from "./Api.ts"

const readComputed = reader(Computed)

/** The run that the gate goes by. A class is named after its claims, so its name is as sensitive as they are. */
export const lastCalibration = Effect.fnUntraced(function* (
  project: string,
  ceiling: Sensitivity,
): Effect.fn.Return<CalibrationRun | undefined, StoreError, Beliefs | Store> {
  const range = { session: passAuthor("calibration", project).id, types: ["calibration.computed"] }
  const [event] = yield* (yield* StoryEvents.make).last(range, 1)
  const report = readComputed(event)?.report
  if (event === undefined || report === undefined) return undefined
  const sensitivity = Sensitivity.words.filter((word) => !isWithin(word, ceiling))
  const above = sensitivity.length === 0 ? [] : yield* (yield* Beliefs).list({ project, sensitivity })
  const classes = report.classes.map(({ calibration_class, ...figures }) => {
    const grades = above.filter((it) => it.calibration_class === calibration_class).map((it) => it.sensitivity)
    return { ...figures, name: veil(ceiling, highest("public", grades), event)(calibration_class) }
  })
  return { at: event.at, config: report.config, overall: report.overall, classes }
})
