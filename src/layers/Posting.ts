import * as HttpClient from "@effect/platform/HttpClient"
import type { HttpClientError } from "@effect/platform/HttpClientError"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import type { TimeoutException } from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Schedule from "effect/Schedule"

/**
 * A client for telling a server something. It follows no redirect, reads no reply, and tries twice more after a passing
 * fault. Node's own, since an aborted `fetch` that is still connecting keeps the process alive.
 */
export const layer: Layer.Layer<HttpClient.HttpClient> = Layer.effect(
  HttpClient.HttpClient,
  Effect.map(HttpClient.HttpClient, (client) =>
    HttpClient.withScope(client).pipe(
      HttpClient.transformResponse(Effect.scoped),
      HttpClient.filterStatusOk,
      HttpClient.retry({ while: isPassing, times: 2, schedule: Schedule.jittered(Schedule.exponential("1 second")) }),
      // The client would put the URL and the headers in a span.
      HttpClient.transformResponse(Effect.withTracerEnabled(false)),
    ),
  ),
).pipe(Layer.provide(NodeHttpClient.layer))

const isPassing = (error: HttpClientError): boolean =>
  error._tag === "RequestError" ? error.reason === "Transport" : [429, 502, 503, 504].includes(error.response.status)

/** The error's own message has the URL in it, which may be a credential. */
export const explain = (error: HttpClientError | TimeoutException): string => {
  if (error._tag === "TimeoutException") return "it did not answer in time"
  if (error._tag === "ResponseError") return `it answered with status ${error.response.status}`
  return `it cannot be reached${Predicate.hasProperty(error.cause, "code") ? ` (${error.cause.code})` : ""}`
}
