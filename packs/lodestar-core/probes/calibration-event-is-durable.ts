import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { events, failsWith, Probe, Rig } from "effect-lodestar/probe"
import { eventHash, payloadHash } from "#internal/domain/ledger/Event"
import { Computed } from "#internal/domain/sentinels/Calibration"
import { Calibrator } from "#internal/services/sentinels/Calibrator"
import * as Arbitration from "../../support/arbitration.ts"

const rash = { calibration_class: "deploy::is_safe", confidence: 0.95 }

export default Probe.make({
  name: "calibration-event-is-durable",
  run: Effect.gen(function* () {
    const calibrator = yield* Calibrator
    const project = yield* Arbitration.project
    const empty = yield* calibrator.measure(project)
    yield* Arbitration.contradicted(6, rash)
    yield* Arbitration.triedOut({ worked: 3, failed: 2 }, { calibration_class: "test::passes", confidence: 0.6 })

    const before = (yield* events()).length
    const measured = yield* calibrator.measure(project)
    assert.equal((yield* events()).length, before)
    assert.deepEqual(
      measured.report.classes.map(({ flagged }) => flagged),
      [true, false],
    )

    const inverted = measured.cursor.map((it) => ({ ...it, from_seq: it.to_seq, to_seq: it.from_seq }))
    for (const invalid of [
      { ...measured, cursor: inverted },
      { ...measured, cursor: empty.cursor },
      { ...empty, cursor: measured.cursor },
    ]) {
      yield* failsWith("InvalidMeasurement", calibrator.publish(project, invalid))
    }
    yield* calibrator.publish(project, measured)
    assert.equal((yield* events()).length, before + 1)

    // What is recorded later must not change the replay, and neither must a restart.
    yield* Arbitration.triedOut({ worked: 3, failed: 0 }, rash)
    yield* Effect.gen(function* () {
      const [event] = yield* events("calibration.computed")
      assert.ok(event)
      assert.deepEqual(
        [event.version, event.hash, event.payload_hash],
        [1, eventHash(event), payloadHash(event.salt, event.payload)],
      )
      const computed = yield* Schema.decodeUnknown(Computed)(event.payload)
      assert.deepEqual(computed.report, measured.report)
      assert.deepEqual(yield* (yield* Calibrator).replay(project, computed), measured.report)
    }).pipe(Effect.provide((yield* Rig).layer()))
  }),
  saboteurs: [
    Probe.saboteur("measuring also publishes", Calibrator, (real) => ({
      measure: (project) => Effect.tap(real.measure(project), (it) => Effect.orDie(real.publish(project, it))),
    })),
    Probe.saboteur("a replay ignores its cursor", Calibrator, (real) => ({
      replay: (project) => Effect.map(real.measure(project), ({ report }) => report),
    })),
  ],
})
