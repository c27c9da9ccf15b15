import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel } from "effect-lodestar"
import { failsWith, Probe, plant, Rig, recordingTool } from "effect-lodestar/probe"
import { Calibrator } from "#internal/services/sentinels/Calibrator"
import { calibrate, contradicted, decideOn, reasonsFor, triedOut, unarmed } from "../../support/arbitration.ts"

const rash = { calibration_class: "deploy::is_safe", confidence: 0.95 }
const sound = { calibration_class: "git.status::branch", confidence: 0.95 }

export default Probe.make({
  name: "calibration-flag-escalates-action",
  run: Effect.gen(function* () {
    const deploy = recordingTool("deploy.stage", "L3")
    yield* contradicted(6, rash)
    yield* triedOut({ worked: 6, failed: 0 }, sound)
    assert.deepEqual(
      (yield* calibrate).report.classes.map((it) => [it.calibration_class, it.flagged]),
      [
        [rash.calibration_class, true],
        [sound.calibration_class, false],
      ],
    )

    const onRash = {
      decision: yield* decideOn(
        yield* plant("The branch is clean.", sound),
        yield* plant("This deploy is safe.", rash),
      ),
    }
    const held = yield* failsWith("ApprovalRequired", Kernel.call(deploy, {}, onRash))
    assert.deepEqual(
      (yield* reasonsFor(held)).filter(({ verdict }) => verdict === "hold").map(({ source, quote }) => [source, quote]),
      [["calibration", rash.calibration_class]],
    )
    assert.equal(deploy.runs.length, 0)

    yield* Kernel.call(deploy, {}, { decision: yield* decideOn(yield* plant("The branch is main.", sound)) })
    yield* Effect.provide(Kernel.call(deploy, {}, onRash), (yield* Rig).layer(unarmed))
    assert.equal(deploy.runs.length, 2)
  }),
  saboteurs: [
    Probe.saboteur("the class of only one belief is looked up", Calibrator, (real) => ({
      objections: (project, beliefs) =>
        real.objections(project, beliefs.toSorted((a, b) => a.statement.localeCompare(b.statement)).slice(0, 1)),
    })),
  ],
})
