import * as HttpBody from "@effect/platform/HttpBody"
import * as HttpClient from "@effect/platform/HttpClient"
import type { HttpClientError } from "@effect/platform/HttpClientError"
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient"
import type { TimeoutException } from "effect/Cause"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import { constVoid } from "effect/Function"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schedule from "effect/Schedule"
import type { Json } from "../domain/shared/Json.ts"

/** Node's own client, since an aborted `fetch` that is still connecting keeps the process alive. */
const layerRetrying = (isPassing: (error: HttpClientError) => boolean): Layer.Layer<HttpClient.HttpClient> =>
  Layer.effect(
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

const hasStatus = (error: HttpClientError, ...statuses: ReadonlyArray<number>): boolean =>
  error._tag === "ResponseError" && statuses.includes(error.response.status)

/** A client for OTLP. It follows no redirect, reads no reply, and tries twice more after a passing fault. */
export const layer: Layer.Layer<HttpClient.HttpClient> = layerRetrying(
  (error) => error.reason === "Transport" || hasStatus(error, 429, 502, 503, 504),
)

/** The error's own message has the URL in it, which may be a credential. */
export const explain = (error: HttpClientError | TimeoutException): string => {
  if (error._tag === "TimeoutException") return "it did not answer in time"
  if (error._tag === "ResponseError") return `it answered with status ${error.response.status}`
  return `it cannot be reached${Predicate.hasProperty(error.cause, "code") ? ` (${error.cause.code})` : ""}`
}

/** For a message that must not arrive twice: it is sent again only if the server says that it did not take it. */
export const postJson = (
  url: Redacted.Redacted,
  body: Json,
  within: Duration.DurationInput,
): Effect.Effect<void, string> =>
  HttpClient.post(Redacted.value(url), { body: HttpBody.unsafeJson(body) }).pipe(
    Effect.provide(layerRetrying((error) => hasStatus(error, 429, 503))),
    Effect.timeout(within),
    Effect.mapBoth({ onFailure: explain, onSuccess: constVoid }),
  )
