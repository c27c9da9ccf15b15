import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Rig } from "effect-lodestar/probe"
import type { KeyValues, requestOf, Span } from "#internal/adapters/hosts/otel/Otlp"
import { documentOf, traceOf } from "#internal/adapters/hosts/otel/Trace"
import type { Sensitivity } from "#internal/domain/kernel/Contract"
import * as Views from "#internal/layers/Views"
import { Stories } from "#internal/services/story/Stories"

/** What `lodestar otel export` writes, made in this process so that a saboteur reaches it. */
export const exported = Effect.fnUntraced(function* (ceiling: Sensitivity, session?: string) {
  return yield* traceOf(session).pipe(
    Effect.flatMap((trace) => Stream.mkString(documentOf(trace))),
    Effect.provide((yield* Rig).sabotage(Stories, Views.layer(ceiling))),
  )
})

export const spansIn = (text: string): Array<Span> =>
  (JSON.parse(text) as ReturnType<typeof requestOf>).resourceSpans
    .flatMap(({ scopeSpans }) => scopeSpans)
    .flatMap(({ spans }) => spans)

export const attributesOf = (it: { readonly attributes: KeyValues } | undefined): Record<string, unknown> =>
  Object.fromEntries((it?.attributes ?? []).map(({ key, value }) => [key, Object.values(value)[0]]))
