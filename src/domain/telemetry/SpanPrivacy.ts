import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as DefaultServices from "effect/DefaultServices"
import * as Exit from "effect/Exit"
import * as Predicate from "effect/Predicate"
import * as Tracer from "effect/Tracer"
import { isSecretName } from "../shared/Mask.ts"
import { ATTRIBUTE } from "./Attributes.ts"

const SILENT = Context.get(DefaultServices.liveServices, Tracer.Tracer)

/** Effect's own tracer sends its spans nowhere. */
export const isListening = (tracer: Tracer.Tracer): boolean => tracer !== SILENT

/** An error's tag or class, which its author chose. Its message may repeat anything that the tool touched. */
export const errorType = (cause: Cause.Cause<unknown>): string => {
  const error = Cause.squash(cause)
  const name = Predicate.hasProperty(error, "_tag") ? error._tag : error instanceof Error && error.name
  return typeof name === "string" && /^[A-Z][A-Za-z]{0,63}$/.test(name) ? name : "_OTHER"
}

/** The span is changed in place, since a tracer knows a parent by its class. */
export const endingQuietly = (span: Tracer.Span): Tracer.Span => {
  const [attribute, end] = [span.attribute.bind(span), span.end.bind(span)]
  span.end = (time, exit) => {
    if (Exit.isSuccess(exit)) return end(time, Exit.void)
    if (Cause.isInterruptedOnly(exit.cause)) return end(time, exit)
    const type = errorType(exit.cause)
    attribute(ATTRIBUTE.error, type)
    end(time, Exit.fail(Object.assign(new Error(type), { name: type, stack: type })))
  }
  // Each log line would become an event.
  span.event = () => {}
  return span
}

/** What becomes of a text that other code gives a span. `undefined` while nothing may leave. */
export type Filter = () => ((text: string) => string) | undefined

const filtered = (value: unknown, mask: (text: string) => string): unknown => {
  if (typeof value === "string") return mask(value)
  if (Array.isArray(value) && value.every(Predicate.isString)) return value.map(mask)
  // An object, such as the raw arguments that @effect/ai attaches, would be written out whole.
  return typeof value === "number" || typeof value === "boolean" ? value : undefined
}

/** As `endingQuietly`, and from now on each attribute passes the filter. */
export const filtering = (span: Tracer.Span, filter: Filter): Tracer.Span => {
  const [attribute, addLinks] = [span.attribute.bind(span), span.addLinks.bind(span)]
  endingQuietly(span)
  span.attribute = (key, value) => {
    const mask = filter()
    const kept = mask === undefined || isSecretName(key) ? undefined : filtered(value, mask)
    if (kept !== undefined) attribute(key, kept)
  }
  span.addLinks = (links) => addLinks(links.map(bare))
  return span
}

const bare = (link: Tracer.SpanLink): Tracer.SpanLink => ({ ...link, attributes: {} })

/** A span of @effect/ai's, inside which tools run and fail. */
export const isGeneration = (name: string): boolean => /^(?:LanguageModel|Chat)\.(?:generate|stream)/.test(name)

/** For the spans that a tool makes while it runs. */
export const filteringTracer = (tracer: Tracer.Tracer, filter: Filter): Tracer.Tracer =>
  Tracer.make({
    span: (name, parent, context, links, start, kind, options) => {
      const shown = filter()?.(name) ?? "withheld"
      const span = tracer.span(shown, parent, context, links.map(bare), start, kind, { root: options?.root })
      return filtering(span, filter)
    },
    context: (run, fiber) => tracer.context(run, fiber),
  })
