import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import * as Tool from "../../../domain/kernel/Tool.ts"
import { NostrKind } from "../../../domain/policy/settings/Remote.ts"
import { AdapterFailed, within } from "../shared/AdapterError.ts"
import * as Arguments from "../shared/Arguments.ts"
import * as Delivery from "../shared/Delivery.ts"
import * as NostrEvent from "./NostrEvent.ts"
import * as Relay from "./Relay.ts"
import { chosen, quote, relaysArgument, type Setup } from "./Setup.ts"

const tool = "nostr.fetch"
const SUBSCRIPTION = "fetch"
const MAX_FILTERS = 16
const MAX_ENTRIES = 64

const list = <A, I>(item: Schema.Schema<A, I>, most = MAX_ENTRIES) =>
  Schema.Array(item).pipe(Schema.minItems(1), Schema.maxItems(most, { message: () => `at most ${most} may be given` }))

const Filter = Arguments.strict({
  ids: Schema.optional(list(NostrEvent.Hex32)),
  authors: Schema.optional(list(NostrEvent.Hex32)),
  kinds: Schema.optional(list(NostrKind)),
  tags: Schema.optional(
    Schema.Record({ key: Schema.String, value: list(Arguments.text("A tag's value", 1024)) }).pipe(
      Schema.filter(
        (tags) => Object.keys(tags).every((name) => /^[a-z]$/i.test(name)) || "a tag's name is one letter",
        {
          description: 'Values by the letter of their tag, such as {"t": ["news"]}',
        },
      ),
    ),
  ),
  since: Schema.optional(Schema.NonNegativeInt),
  until: Schema.optional(Schema.NonNegativeInt),
  limit: Schema.optional(Schema.NonNegativeInt),
})

const Found = Schema.Struct({ ...NostrEvent.Event.fields, signature_valid: Schema.Boolean })
type Found = typeof Found.Type

const decodeEvent = Schema.decodeUnknownOption(NostrEvent.Event, { onExcessProperty: "ignore" })

/** What one relay sends before it is done, fails or reaches a limit. */
const gather = Effect.fnUntraced(function* (
  setup: Setup,
  url: string,
  filters: ReadonlyArray<NostrEvent.Filter>,
  maxBytes: number,
) {
  const { max_events, timeout } = setup.settings
  const events: Array<NostrEvent.Event> = []
  const dropped = { malformed: 0, unrequested: 0 }
  const isLast = (frame: Relay.Frame | undefined): boolean => {
    if (frame === undefined) dropped.malformed++
    if (frame?.[1] !== SUBSCRIPTION) return false
    if (frame[0] !== "EVENT") return frame[0] === "EOSE" || frame[0] === "CLOSED"
    const event = Option.getOrUndefined(decodeEvent(frame[2]))
    if (event === undefined) dropped.malformed++
    else if (filters.some((filter) => NostrEvent.matches(filter, event))) events.push(event)
    else dropped.unrequested++
    return events.length > max_events
  }
  const onWire = filters.map(({ tags = {}, limit = max_events + 1, ...rest }) => ({
    ...rest,
    ...Record.mapKeys(tags, (letter) => `#${letter}`),
    limit: Math.min(limit, max_events + 1),
  }))
  const problem = yield* Relay.ask(
    { ...setup, tool, url, maxBytes },
    { message: ["REQ", SUBSCRIPTION, ...onWire], isLast },
  ).pipe(
    within(tool, timeout),
    Effect.match({
      onSuccess: (last) =>
        last[0] === "EOSE" || last[0] === "EVENT" ? undefined : `it refused: ${Relay.reasonOf(last)}`,
      onFailure: Delivery.problemOf,
    }),
  )
  return { events, ...dropped, report: { relay: url, problem: problem && quote(setup, problem) } }
})

/** Authentic events come first, so a forgery cannot take the place of one, whatever id or date it claims. */
const merge = Effect.fnUntraced(function* (events: ReadonlyArray<NostrEvent.Event>) {
  const byId = new Map<string, Found>()
  for (const event of events) {
    if (!byId.get(event.id)?.signature_valid)
      byId.set(event.id, { ...event, signature_valid: NostrEvent.isAuthentic(event) })
    // A check takes milliseconds, and other calls are waiting.
    yield* Effect.yieldNow()
  }
  return [...byId.values()].sort(
    (a, b) => Number(b.signature_valid) - Number(a.signature_valid) || b.created_at - a.created_at,
  )
})

export const make = (setup: Setup) => {
  const { settings, scrubber } = setup
  const scrub = (event: Found): Found => ({
    ...event,
    id: scrubber.text(event.id),
    pubkey: scrubber.text(event.pubkey),
    sig: scrubber.text(event.sig),
    content: scrubber.text(event.content),
    tags: event.tags.map((tag) => tag.map((part) => scrubber.text(part))),
  })
  return Tool.make({
    name: tool,
    description: "Reads stored Nostr events, newest first. An event whose signature_valid is false is forged.",
    level: "L1",
    targets: { relays: "url" },
    pinned: Arguments.pins("relays", settings.relays),
    input: Arguments.strict({ filters: list(Filter, MAX_FILTERS), relays: relaysArgument(settings) }),
    output: Schema.Struct({
      events: Schema.Array(
        Schema.Struct({ ...Found.fields, id: Schema.String, pubkey: Schema.String, sig: Schema.String }),
      ),
      /** Whether there may be more: a limit was reached, or a relay did not finish. */
      truncated: Schema.Boolean,
      malformed: Schema.Number,
      /** Events that matched no filter. */
      unrequested: Schema.Number,
      relays: Schema.Array(Schema.Struct({ relay: Schema.String, problem: Schema.optional(Schema.String) })),
    }),
    extract: ({ events }) =>
      events
        .filter(({ signature_valid, content }) => signature_valid && content !== "")
        .map(({ pubkey, content }) => ({ statement: content, source: `nostr:${pubkey}` })),
    run: Effect.fnUntraced(function* ({ filters, relays: asked }) {
      const urls = chosen(settings, asked)
      const share = Math.floor(settings.max_bytes / urls.length)
      const answers = yield* Effect.forEach(urls, (url) => gather(setup, url, filters, share), {
        concurrency: "unbounded",
      })
      const relays = answers.map(({ report }) => report)
      const unfinished = relays.filter(({ problem }) => problem !== undefined)
      const events = yield* merge(answers.flatMap((answer) => answer.events))
      if (events.length === 0 && unfinished.length === relays.length) {
        return yield* new AdapterFailed({
          tool,
          problem: unfinished.map((it) => `${it.relay}: ${it.problem}`).join("; "),
        })
      }
      const most = Math.max(events.length, ...answers.map((answer) => answer.events.length))
      return {
        events: events.slice(0, settings.max_events).map(scrub),
        truncated: most > settings.max_events || unfinished.length > 0,
        malformed: answers.reduce((sum, { malformed }) => sum + malformed, 0),
        unrequested: answers.reduce((sum, { unrequested }) => sum + unrequested, 0),
        relays,
      }
    }),
  })
}
