import * as HttpBody from "@effect/platform/HttpBody"
import * as HttpClient from "@effect/platform/HttpClient"
import * as Chunk from "effect/Chunk"
import * as ConfigProvider from "effect/ConfigProvider"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { count } from "../../../domain/shared/Text.ts"
import { destination } from "../../../domain/telemetry/Environment.ts"
import * as HttpPost from "../../../layers/HttpPost.ts"
import { requestOf } from "./Otlp.ts"
import type { Trace } from "./Trace.ts"

export class ExportFailed extends Schema.TaggedError<ExportFailed>()("ExportFailed", {
  problem: Schema.String,
  sent: Schema.Number,
}) {
  override get message(): string {
    return `The collector took ${count(this.sent, "span")}, and no more: ${this.problem}`
  }
}

const SPANS_IN_A_REQUEST = 200
const PATH = "/v1/traces"

/** The standard variables give the headers and the time limit. The rest of them are about live spans. */
const destinationAt = (endpoint: URL) => {
  const url = new URL(endpoint)
  if (!url.pathname.endsWith(PATH)) url.pathname = `${url.pathname.replace(/\/$/, "")}${PATH}`
  const chosen = ConfigProvider.fromJson({
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: url.href,
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: "http/json",
    OTEL_TRACES_EXPORTER: "otlp",
    OTEL_SDK_DISABLED: "false",
  })
  return Effect.configProviderWith((ambient) =>
    Effect.withConfigProvider(
      destination("traces"),
      ConfigProvider.orElse(chosen, () => ambient),
    ),
  ).pipe(Effect.flatMap(Effect.fromNullable), Effect.orDie)
}

/** Posts the trace to an http(s) OTLP endpoint, and gives the number of spans. */
export const send = Effect.fnUntraced(function* ({ project, spans }: Trace, endpoint: URL) {
  const client = yield* HttpClient.HttpClient
  const { url, headers, timeoutMillis } = yield* destinationAt(endpoint)
  return yield* Stream.runFoldEffect(Stream.grouped(spans, SPANS_IN_A_REQUEST), 0, (sent, batch) =>
    client
      .post(Redacted.value(url), {
        headers: Redacted.value(headers),
        body: HttpBody.unsafeJson(requestOf(project, Chunk.toReadonlyArray(batch))),
      })
      .pipe(
        Effect.timeout(timeoutMillis),
        Effect.mapBoth({
          onSuccess: () => sent + batch.length,
          onFailure: (error) => new ExportFailed({ sent, problem: HttpPost.explain(error) }),
        }),
      ),
  )
}, Effect.provide(HttpPost.layer))
