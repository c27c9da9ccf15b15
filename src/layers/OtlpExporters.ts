import { gzipSync } from "node:zlib"
import * as OtlpMetrics from "@effect/opentelemetry/OtlpMetrics"
import * as OtlpSerialization from "@effect/opentelemetry/OtlpSerialization"
import * as OtlpTracer from "@effect/opentelemetry/OtlpTracer"
import * as HttpClient from "@effect/platform/HttpClient"
import * as HttpClientRequest from "@effect/platform/HttpClientRequest"
import * as ConfigProvider from "effect/ConfigProvider"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Tracer from "effect/Tracer"
import { newId } from "../domain/shared/Hash.ts"
import * as Environment from "../domain/telemetry/Environment.ts"
import { endingQuietly, isGeneration } from "../domain/telemetry/SpanPrivacy.ts"
import * as HttpPost from "./HttpPost.ts"

const SPANS_IN_A_BATCH = 256
const BATCHES_UNDER_WAY = 8
const LAST_EXPORT = "1 second"

const compressed = (request: HttpClientRequest.HttpClientRequest): HttpClientRequest.HttpClientRequest =>
  request.body._tag === "Uint8Array"
    ? request.pipe(
        HttpClientRequest.bodyUint8Array(gzipSync(request.body.body), request.body.contentType),
        HttpClientRequest.setHeader("content-encoding", "gzip"),
      )
    : request

/**
 * The exporter would keep every batch for as long as a collector hangs or asks it to wait. A defect makes it drop the
 * batch instead, and all that comes in the next minute.
 */
const bounded = Effect.fnUntraced(function* (signal: Environment.Signal, to: Environment.Destination) {
  const client = yield* HttpClient.HttpClient
  const room = yield* Effect.makeSemaphore(BATCHES_UNDER_WAY)
  let isFailing = false
  const giveUp = (problem: string): Effect.Effect<never> => {
    const warn = isFailing ? Effect.void : Effect.logWarning(`The collector is not getting ${signal}: ${problem}`)
    isFailing = true
    return Effect.zipRight(warn, Effect.dieMessage(problem))
  }
  return HttpClient.transformResponse(to.isCompressed ? HttpClient.mapRequest(client, compressed) : client, (sending) =>
    sending.pipe(
      Effect.timeout(to.timeoutMillis),
      Effect.catchAll((error) => giveUp(HttpPost.explain(error))),
      Effect.tap(() => {
        isFailing = false
      }),
      room.withPermitsIfAvailable(1),
      Effect.flatMap(Option.match({ onNone: () => giveUp("it is too slow"), onSome: Effect.succeed })),
    ),
  )
})

interface TraceData {
  readonly resourceSpans: ReadonlyArray<{
    readonly scopeSpans: ReadonlyArray<{ readonly spans: ReadonlyArray<{ attributes: Array<{ key: string }> }> }>
  }>
}

/** The library labels each span that failed as interrupted. */
const mended = (data: TraceData): TraceData => {
  for (const span of data.resourceSpans.flatMap((it) => it.scopeSpans).flatMap((it) => it.spans)) {
    span.attributes = span.attributes.filter(({ key }) => key !== "span.label" && key !== "status.interrupted")
  }
  return data
}

const transport = (signal: Environment.Signal, to: Environment.Destination) =>
  Layer.merge(
    Layer.provide(Layer.effect(HttpClient.HttpClient, bounded(signal, to)), HttpPost.layer),
    Layer.map(
      to.protocol === "http/json" ? OtlpSerialization.layerJson : OtlpSerialization.layerProtobuf,
      (context) => {
        const encode = Context.get(context, OtlpSerialization.OtlpSerialization)
        const traces = (data: unknown) => encode.traces(mended(data as TraceData))
        return Context.make(OtlpSerialization.OtlpSerialization, { ...encode, traces })
      },
    ),
  )

const selective = (tracer: Tracer.Tracer, sampler: Environment.Sampler): Tracer.Tracer =>
  Tracer.make({
    span: (name, parent, ...rest) => {
      const span = tracer.span(name, parent, ...rest)
      // `govern` cannot reach the span of a stream, which would end with a tool's error.
      if (isGeneration(name)) endingQuietly(span)
      return Environment.isSampled(sampler, span.traceId, Option.getOrUndefined(parent)?.sampled)
        ? span
        : Object.assign(span, { sampled: false, end: () => {} })
    },
    context: tracer.context,
  })

/** The variables have been read already. The library would read some again, and less carefully. */
const withoutVariables = Effect.withConfigProvider(ConfigProvider.fromMap(new Map()))

export const make = Effect.fnUntraced(function* (
  traces: Environment.Destination | undefined,
  metrics: Environment.Destination | undefined,
) {
  const { "service.name": serviceName = "lodestar", ...given } = yield* Environment.resource
  // Without it, the counts of two processes would be taken for one series.
  const attributes = { "service.instance.id": yield* newId, ...given }
  const { "service.version": serviceVersion, ...rest }: Record<string, string> = attributes
  const optionsOf = (to: Environment.Destination) =>
    ({
      url: Redacted.value(to.url),
      headers: Redacted.value(to.headers),
      resource: { serviceName, serviceVersion, attributes: rest },
      exportInterval: to.intervalMillis,
      shutdownTimeout: LAST_EXPORT,
    }) as const
  const tracing = (to: Environment.Destination): Layer.Layer<never> =>
    OtlpTracer.make({ ...optionsOf(to), maxBatchSize: SPANS_IN_A_BATCH }).pipe(
      withoutVariables,
      Effect.zipWith(Environment.sampler, selective),
      Effect.map(Layer.setTracer),
      Layer.unwrapScoped,
      Layer.provide(transport("traces", to)),
    )
  const metering = (to: Environment.Destination): Layer.Layer<never> =>
    Layer.provide(Layer.scopedDiscard(withoutVariables(OtlpMetrics.make(optionsOf(to)))), transport("metrics", to))
  return Layer.mergeAll(traces ? tracing(traces) : Layer.empty, metrics ? metering(metrics) : Layer.empty)
})
