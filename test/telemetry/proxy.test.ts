import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Rig } from "effect-lodestar/probe"
import { connect, fixtureServer, textOf } from "../support/mcp.ts"
import { scenario } from "../support/scenario.ts"
import { collector } from "../support/telemetry.ts"

const [TRACE, PARENT] = ["4b".repeat(16), "0f".repeat(8)]
const traceparent = `00-${TRACE}-${PARENT}-01`

/** Makes the calls through the built proxy, closes it, and gives the `traceparent` that the server got with each. */
const through = Effect.fnUntraced(function* (env, ...calls) {
  const journal = join((yield* Rig).workspace, "journal")
  const results = yield* Effect.scoped(
    Effect.flatMap(connect(["--wait", "10ms", "--", ...fixtureServer, journal], { env }), ({ client }) =>
      Effect.forEach(calls, ([name, input]) =>
        Effect.promise(() => client.callTool({ name, arguments: input, _meta: { traceparent } }).catch((it) => it)),
      ),
    ),
  )
  const received = readFileSync(journal, "utf8").trim().split("\n").map(JSON.parse)
  const parents = received.filter(({ method }) => method === "tools/call").map(({ params }) => params._meta.traceparent)
  return { results, parents }
})

scenario("the proxy's span lies between the client's and the server's, and is sent as the proxy ends", function* () {
  const otlp = yield* collector()
  const calls = [
    ["flood", { bytes: 3 }],
    ["send", { to: "ada", body: "Hi" }],
  ]
  const { parents } = yield* through(otlp.variables, ...calls)
  const span = otlp.span("execute_tool flood")
  expect(span).toMatchObject({
    traceId: TRACE,
    parentSpanId: PARENT,
    attributes: { "lodestar.verdict": "allow", "gen_ai.tool.call.arguments": '{"bytes":3}' },
  })
  expect(parents).toEqual([`00-${TRACE}-${span.spanId}-01`])
  expect(otlp.span("await_approval").parentSpanId).toBe(otlp.span("execute_tool send").spanId)
  expect(JSON.stringify(otlp.bodies("metrics"))).toContain("lodestar.approval.wait")
})

scenario("nothing above the ceiling leaves the proxy, be it in a result, a hold or a server's error", function* () {
  const otlp = yield* collector()
  yield* through(
    { ...otlp.variables, LODESTAR_SENSITIVITY_CEILING: "public" },
    ["echo", { result: { content: [{ type: "text", text: "Initech" }] } }],
    ["send", { to: "Initech", body: "Initech" }],
    ["read_file", { path: "Initech.txt" }],
    ["read_file", { path: ["Initech"] }],
  )
  expect(otlp.spans().filter(({ name }) => name.startsWith("execute_tool"))).toHaveLength(4)
  expect(otlp.everything()).not.toContain("Initech")
})

scenario("with no endpoint, the client's trace context reaches the server unchanged", function* () {
  expect((yield* through({}, ["flood", { bytes: 3 }])).parents).toEqual([traceparent])
})

scenario("a collector that hangs neither fails a call nor keeps the proxy alive", function* () {
  const otlp = yield* collector(() => {})
  const { lodestar } = yield* Rig
  const env = { ...otlp.variables, OTEL_EXPORTER_OTLP_TIMEOUT: "0", OTEL_BSP_SCHEDULE_DELAY: "1" }
  expect(textOf((yield* through(env, ["flood", { bytes: 3 }])).results[0])).toBe("xxx")
  // Nobody kills this one: its input ends.
  expect((yield* lodestar(["proxy", "--", ...fixtureServer], { env })).code).toBe(0)
  expect(otlp.received).not.toEqual([])
})
