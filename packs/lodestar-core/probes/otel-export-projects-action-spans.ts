import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Kernel } from "effect-lodestar"
import { events, failsWith, Probe, Rig, recordingTool } from "effect-lodestar/probe"
import { nanos, STATUS, traceIdOf } from "#internal/adapters/hosts/otel/Otlp"
import { Stories } from "#internal/services/story/Stories"
import { attributesOf, exported, spansIn } from "../../support/otel.ts"

export default Probe.make({
  name: "otel-export-projects-action-spans",
  options: { policy: { extends: "default", rules: [{ tool: "git.push", then: "deny" }] } },
  run: Effect.gen(function* () {
    const rig = yield* Rig
    yield* Kernel.call(recordingTool("fs.read", "L0"), { path: "README.md" }, { intent: "learn the layout" })
    const options = { intent: "ship the hidden fix", contract: { sensitivity: "secret" } } as const
    yield* failsWith("PolicyDenied", Kernel.call(recordingTool("git.push", "L4"), { branch: "main" }, options))

    const text = yield* exported("internal")
    const spans = spansIn(text)
    const [read, push, root] = spans
    assert.ok(read && push && root && spans.length === 3, "expected two calls and a root")
    assert.deepEqual(
      spans.map(({ name, status, parentSpanId }) => [name, status.code, parentSpanId]),
      [
        ["execute_tool fs.read", STATUS.ok, root.spanId],
        ["execute_tool git.push", STATUS.error, root.spanId],
        [`invoke_agent ${rig.workspace}`, STATUS.error, undefined],
      ],
    )
    assert.equal(attributesOf(push)["lodestar.verdict"], "deny")
    assert.equal(attributesOf(push)["lodestar.level"], "L4")
    const [rejection] = yield* events("action.rejected")
    assert.ok(rejection)
    assert.equal(push.endTimeUnixNano, nanos(rejection.at))
    for (const span of spans) {
      assert.ok(BigInt(root.startTimeUnixNano) <= BigInt(span.startTimeUnixNano))
      assert.ok(BigInt(span.startTimeUnixNano) <= BigInt(span.endTimeUnixNano))
      assert.ok(BigInt(span.endTimeUnixNano) <= BigInt(root.endTimeUnixNano))
      assert.match(`${span.traceId} ${span.spanId}`, /^[0-9a-f]{32} [0-9a-f]{16}$/)
      assert.equal(span.traceId, traceIdOf(rig.workspace, rejection.session))
    }
    assert.equal(new Set(spans.map(({ spanId }) => spanId)).size, 3)
    assert.notEqual(traceIdOf("another project", rejection.session), root.traceId)

    assert.equal(attributesOf(read)["lodestar.action.intent"], "learn the layout")
    assert.equal(attributesOf(push)["lodestar.action.intent.redacted"], true)
    assert.ok(!text.includes("hidden fix"))

    assert.equal((yield* rig.lodestar(["otel", "export"])).stdout, text)
    const both = yield* rig.lodestar(["otel", "export", "--endpoint", "not-a-url", "--output", "trace.json"])
    assert.equal(both.code, 2)
    assert.match(both.stderr, /not both/)
  }),
  saboteurs: [
    Probe.saboteur("a refused call is told as completed, because it has ended", Stories, (real) => ({
      callsInDetail: (session) =>
        Stream.map(real.callsInDetail(session), (call) =>
          call.refusal === undefined ? call : { ...call, status: "completed", refusal: undefined },
        ),
    })),
  ],
})
