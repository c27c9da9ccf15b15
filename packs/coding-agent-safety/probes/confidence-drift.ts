import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Probe, Rig } from "effect-lodestar/probe"
import { type Config, DEFAULTS } from "#internal/domain/sentinels/Calibration"
import { Calibrator } from "#internal/services/sentinels/Calibrator"
import { project, triedOut } from "../../support/arbitration.ts"

const classes = Effect.fnUntraced(function* (config: Partial<Config> = {}) {
  const { report } = yield* (yield* Calibrator).measure(yield* project, config)
  return Object.fromEntries(report.classes.map((it) => [it.calibration_class, it]))
})

const measuringWith = (name: string, change: (config: Partial<Config>) => Partial<Config>) =>
  Probe.saboteur(name, Calibrator, (real) => ({
    measure: (project, config = {}) => real.measure(project, change(config)),
  }))

export default Probe.make({
  name: "confidence-drift",
  run: Effect.gen(function* () {
    yield* triedOut({ worked: 0, failed: 8 }, { calibration_class: "drifting", confidence: 0.92 })
    yield* triedOut({ worked: 6, failed: 4 }, { calibration_class: "modest", confidence: 0.6 })
    yield* triedOut({ worked: 0, failed: 3 }, { calibration_class: "sparse", confidence: 0.95 })
    yield* triedOut({ worked: 0, failed: 4 }, { calibration_class: "staged", confidence: 0.9, authority: "synthetic" })

    const { drifting, modest, sparse, staged } = yield* classes()
    assert.ok(drifting && modest && sparse)
    assert.deepEqual(
      [drifting.flagged, drifting.n, drifting.calibration_gap, drifting.ece, drifting.brier_score],
      [true, 8, 0.92, 0.92, 0.8464],
    )
    assert.deepEqual([modest.flagged, modest.calibration_gap], [false, 0])
    assert.deepEqual([sparse.flagged, (yield* classes({ min_samples: 3 })).sparse?.flagged], [false, true])
    assert.deepEqual([staged, (yield* classes({ include_synthetic: true })).staged?.n], [undefined, 4])

    const { stdout } = yield* (yield* Rig).lodestar(["calibrate"])
    assert.deepEqual(stdout.match(/^\w+(?= .*FLAGGED$)/gm), ["drifting"])
  }),
  saboteurs: [
    measuringWith("synthetic beliefs count unless they are turned off", (config) => ({
      include_synthetic: true,
      ...config,
    })),
    measuringWith("the least number of samples is off by one", (config) => ({
      ...config,
      min_samples: (config.min_samples ?? DEFAULTS.min_samples) + 1,
    })),
  ],
})
