import * as Effect from "effect/Effect"
import * as Tracer from "effect/Tracer"
import { objectAt, withMeta, withoutMeta } from "../../../domain/mcp/Revisions.ts"
import type * as Json from "../../../domain/shared/Json.ts"
import { isListening } from "../../../domain/telemetry/SpanPrivacy.ts"

type Params = Json.JsonObject | undefined

/** W3C Trace Context. Ids of all zeros are invalid, and only a later version may have more fields. */
const TRACEPARENT = /^(?!ff|00.{53}.)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(?:-|$)/

const parentIn = (params: Params): Tracer.ExternalSpan | undefined => {
  const { traceparent } = objectAt(params, "_meta")
  const [, traceId, spanId, flags = ""] = (typeof traceparent === "string" && TRACEPARENT.exec(traceparent)) || []
  return traceId === undefined || spanId === undefined
    ? undefined
    : Tracer.externalSpan({ traceId, spanId, sampled: (Number.parseInt(flags, 16) & 1) === 1 })
}

/** Runs an effect under the span that a request names. */
export const continuing = <A, E, R>(effect: Effect.Effect<A, E, R>, params: Params): Effect.Effect<A, E, R> => {
  const parent = parentIn(params)
  return parent === undefined ? effect : Effect.withParentSpan(effect, parent)
}

/** The params with the current span as their parent. Unchanged while nothing is traced. */
export const passedOn = (params: Json.JsonObject): Effect.Effect<Json.JsonObject> =>
  Effect.tracerWith((tracer) =>
    isListening(tracer)
      ? Effect.match(Effect.currentSpan, {
          onFailure: () => params,
          onSuccess: ({ traceId, spanId, sampled }) =>
            withMeta(parentIn(params) === undefined ? withoutMeta(params, "tracestate") : params, {
              traceparent: `00-${traceId}-${spanId}-${sampled ? "01" : "00"}`,
            }),
        })
      : Effect.succeed(params),
  )
