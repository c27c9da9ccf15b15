import { ConfigProvider, Effect, Layer, Logger, LogLevel, Schedule } from "effect"
import * as Otel from "effect-lodestar/otel"
import { webServer } from "../../packs/support/remote/servers.ts"

export const withVariables = (variables) =>
  Effect.withConfigProvider(ConfigProvider.fromMap(new Map(Object.entries(variables))))

export const until = (condition) =>
  Effect.repeat(Effect.sync(condition), { until: Boolean, schedule: Schedule.spaced("10 millis") })

/** Keeps what is logged. */
export const journal = () => {
  const lines = []
  const logger = Logger.make(({ message }) => void lines.push(String(message)))
  const layer = Layer.merge(Logger.replace(Logger.defaultLogger, logger), Logger.minimumLogLevel(LogLevel.Info))
  return { lines, keep: Effect.provide(layer) }
}

const valueIn = ({ arrayValue, ...value }) => (arrayValue ? arrayValue.values.map(valueIn) : Object.values(value)[0])
export const attributesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, valueIn(value)]))

/** An OTLP collector on loopback. `exporting` runs an effect under the exporter, and flushes it. */
export const collector = (answer = (_, response) => response.end("{}")) =>
  Effect.map(webServer(answer), (server) => {
    const bodies = (signal) =>
      server.received.filter(({ path }) => path === `/v1/${signal}`).map(({ body }) => JSON.parse(body))
    const variables = { OTEL_EXPORTER_OTLP_ENDPOINT: server.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" }
    const spans = () =>
      bodies("traces")
        .flatMap(({ resourceSpans }) => resourceSpans[0].scopeSpans[0].spans)
        .map((span) => ({ ...span, attributes: attributesOf(span) }))
    return {
      ...server,
      variables,
      bodies,
      spans,
      span: (name) => spans().find((span) => span.name === name),
      everything: () => JSON.stringify(server.received),
      exporting:
        (more = {}) =>
        (effect) =>
          effect.pipe(Effect.provide(Otel.layer), withVariables({ ...variables, ...more })),
    }
  })
