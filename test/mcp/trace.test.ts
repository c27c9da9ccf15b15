import { createServer } from "node:http"
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { connect, eventually, fixture, textOf } from "../support/mcp.ts"
import { scenario } from "../support/scenario.ts"

const [traceId, parentSpanId] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"]
const given = { traceparent: `00-${traceId}-${parentSpanId}-01`, tracestate: "vendor=1" }

const passing = (env) =>
  Effect.map(
    connect(["--", ...fixture("library-server")], { env }),
    ({ client }) =>
      (_meta) =>
        Effect.promise(async () => JSON.parse(textOf(await client.callTool({ name: "meta", _meta })))),
  )

scenario("with tracing off, trace context passes untouched and none is added", function* () {
  const pass = yield* passing({})
  expect([yield* pass(given), yield* pass(undefined)]).toEqual([given, {}])
})

scenario("with tracing on, the call's span is the client's child and the server's parent", function* () {
  const spans = []
  const collector = createServer(async (request, response) => {
    const { resourceSpans = [] } = JSON.parse(Buffer.concat(await request.toArray()).toString())
    spans.push(...resourceSpans.flatMap((it) => it.scopeSpans.flatMap((scope) => scope.spans)))
    response.end("{}")
  })
  yield* Effect.acquireRelease(
    Effect.async((resume) => void collector.listen(0, "127.0.0.1", () => resume(Effect.void))),
    () => Effect.sync(() => collector.close()),
  )
  const pass = yield* passing({
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `http://127.0.0.1:${collector.address().port}/v1/traces`,
    OTEL_BSP_SCHEDULE_DELAY: "50",
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
  })
  const passed = yield* pass(given)
  const span = yield* eventually(Effect.sync(() => spans.find(({ name }) => name === "execute_tool meta")))
  expect(span).toMatchObject({ traceId, parentSpanId })
  expect(passed).toEqual({ ...given, traceparent: `00-${traceId}-${span.spanId}-01` })
  expect(yield* pass({ ...given, traceparent: `00-${"0".repeat(32)}-${parentSpanId}-01` })).toEqual({
    traceparent: expect.stringMatching(/^00-(?!0{32})[0-9a-f]{32}-/),
  })
})
