import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Precondition from "../../../domain/kernel/Precondition.ts"
import * as Tool from "../../../domain/kernel/Tool.ts"
import { OutcomeUnknown } from "../../../domain/shared/Errors.ts"
import { AdapterFailed, AdapterRefused, within } from "../shared/AdapterError.ts"
import * as Arguments from "../shared/Arguments.ts"
import * as Delivery from "../shared/Delivery.ts"
import * as NostrEvent from "./NostrEvent.ts"
import * as Relay from "./Relay.ts"
import { chosen, quote, relaysArgument, type Setup } from "./Setup.ts"

const tool = "nostr.publish"
const NO_KEY = "the nostr adapter has no secret_key"

/** Leaves room in a frame for the id, the key and the signature. */
const MAX_NOTE_BYTES = Relay.MAX_FRAME_BYTES - 1024

const Receipt = Schema.Struct({
  relay: Schema.String,
  status: Schema.Literal("accepted", "failed", "unknown"),
  message: Schema.String,
})
type Receipt = typeof Receipt.Type

const input = ({ settings, key, scrubber }: Setup) =>
  Arguments.strict({
    content: Schema.String,
    kind: Schema.optional(
      Schema.Int.pipe(
        Schema.filter((kind) => settings.kinds.includes(kind) || `kind ${kind} may not be published`, {
          description: `By default ${settings.kinds[0]}`,
          jsonSchema: { enum: [...settings.kinds] },
        }),
      ),
    ),
    tags: Schema.optional(Schema.Array(Schema.Array(Schema.String).pipe(Schema.minItems(1)))),
    relays: relaysArgument(settings),
  }).pipe(
    Schema.filter(({ content, tags }) => {
      const note = JSON.stringify([content, tags])
      if (key === undefined) return NO_KEY
      if (Buffer.byteLength(note) > MAX_NOTE_BYTES) return `an event has at most ${MAX_NOTE_BYTES} bytes`
      return scrubber.text(note) === note || "the event contains the secret key"
    }),
  )

const deliver = (setup: Setup, relay: string, event: NostrEvent.Event): Effect.Effect<Receipt> =>
  Delivery.attempt(tool, (sending) =>
    Relay.ask(
      { ...setup, tool, url: relay, maxBytes: Relay.MAX_FRAME_BYTES },
      { message: ["EVENT", event], sending, isLast: (frame) => frame?.[0] === "OK" && frame[1] === event.id },
    ).pipe(within(tool, setup.settings.timeout)),
  ).pipe(
    Effect.match({
      onSuccess: (answer): Receipt => ({
        relay,
        status: answer[2] === true ? "accepted" : "failed",
        message: quote(setup, Relay.reasonOf(answer)),
      }),
      onFailure: (error): Receipt => ({
        relay,
        status: error._tag === "OutcomeUnknown" ? "unknown" : "failed",
        message: quote(setup, error._tag === "OutcomeUnknown" ? error.problem : Delivery.problemOf(error)),
      }),
    }),
  )

export const make = (setup: Setup) => {
  const { settings, key } = setup
  const pubkey = key === undefined ? null : NostrEvent.publicKey(key)
  const [usualKind = 1] = settings.kinds
  return Tool.make({
    name: tool,
    description: "Signs a Nostr event with the operator's key and publishes it. This cannot be taken back.",
    level: "L4",
    targets: { relays: "url" },
    pinned: Arguments.pins("relays", settings.relays),
    records: ["id", "pubkey"],
    preconditions: [Precondition.unchanged("publisher", () => Effect.succeed({ pubkey, relays: settings.relays }))],
    input: input(setup),
    output: Schema.Struct({
      ...NostrEvent.Event.pick("id", "pubkey", "kind", "created_at").fields,
      relays: Schema.Array(Receipt),
    }),
    extract: ({ id, relays }) =>
      relays
        .filter(({ status }) => status === "accepted")
        .map(({ relay }) => ({ statement: `${relay} accepted the event ${id}`, quality: "direct_observation" })),
    run: Effect.fnUntraced(function* ({ content, kind = usualKind, tags = [], relays: asked }) {
      if (key === undefined) return yield* new AdapterRefused({ tool, problem: NO_KEY })
      const event = yield* Relay.signNow(key, { kind, tags, content })
      const relays = yield* Effect.forEach(chosen(settings, asked), (relay) => deliver(setup, relay, event), {
        concurrency: "unbounded",
      })
      const some = (wanted: Receipt["status"]): boolean => relays.some(({ status }) => status === wanted)
      if (some("accepted")) return { id: event.id, pubkey: event.pubkey, kind, created_at: event.created_at, relays }
      const problem = relays.map(({ relay, message }) => `${relay}: ${message}`).join("; ")
      return yield* some("unknown")
        ? new OutcomeUnknown({ tool, problem: `look for the event ${event.id} before publishing again. ${problem}` })
        : new AdapterFailed({ tool, problem })
    }),
  })
}
