import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type { Checkpoint } from "../domain/Checkpoint.ts"
import type { StoreError } from "../domain/Errors.ts"
import { type Event, eventHash, type Head, payloadHash } from "../domain/Event.ts"
import type { Check } from "../domain/story/Story.ts"
import { LogBroken, verify } from "../domain/Verification.ts"
import { Checkpoints } from "./Checkpoints.ts"
import { Ledger } from "./Ledger.ts"
import type { Store } from "./Store.ts"
import * as StoryEvents from "./StoryEvents.ts"

/** Tells a view whether the record verifies. It writes nothing, and a broken chain is an answer, not a failure. */
export class Integrity extends Context.Tag("effect-lodestar/Integrity")<
  Integrity,
  {
    readonly whole: Effect.Effect<Check, StoreError>
    /** All of one session, or of the ledger while that is small. */
    readonly session: (session: string) => Effect.Effect<Check, StoreError>
    /** As much as bounded time allows: a small ledger, else short sessions, else the parts around these events. */
    readonly around: (events: ReadonlyArray<Event>) => Effect.Effect<Check, StoreError>
  }
>() {}

/** How many events a quick check reads at most, besides those that it is asked about. */
export const QUICK = 1000
const TAIL = 50

const NOTHING_SIGNED: Checkpoint = {
  format: "lodestar-log/1",
  at: "",
  complete: true,
  heads: [],
  key: "",
  signature: "",
}

const sizeOf = (heads: ReadonlyArray<Head>): number => heads.reduce((sum, { seq }) => sum + seq + 1, 0)

const faultInStretch = (event: Event, previous: Event | undefined): string | undefined => {
  if (eventHash(event) !== event.hash) return "it was edited or moved"
  const isErased = event.salt === "" && event.payload === null
  if (!isErased && payloadHash(event.salt, event.payload) !== event.payload_hash) return "its payload was edited"
  if (previous === undefined) return undefined
  return event.previous === previous.hash ? undefined : "it does not follow from the event before it"
}

const make = Effect.gen(function* () {
  const checkpoints = yield* Checkpoints
  const ledger = yield* Ledger
  const events = yield* StoryEvents.make

  const checking = (check: (checkpoint: Checkpoint) => Effect.Effect<Check, LogBroken | StoreError>) =>
    checkpoints.latest.pipe(
      Effect.flatMap((latest) => check(Option.getOrElse(latest, () => NOTHING_SIGNED))),
      Effect.catchTag("LogBroken", ({ message }) => Effect.succeed<Check>({ ok: false, problem: message })),
    )

  const inFull = (
    checkpoint: Checkpoint,
    session?: string,
  ): Effect.Effect<Check & { ok: true }, LogBroken | StoreError> => {
    const heads = checkpoint.heads.filter((head) => session === undefined || head.session === session)
    return Effect.map(
      verify({ ...checkpoint, heads }, ledger.events(session), { allowUnsigned: true }),
      ({ events, unsigned }) => ({ ok: true, scope: session === undefined ? "ledger" : "session", events, unsigned }),
    )
  }

  const isSmall = (checkpoint: Checkpoint): Effect.Effect<boolean, StoreError> =>
    sizeOf(checkpoint.heads) > QUICK ? Effect.succeed(false) : Effect.map(ledger.heads, (all) => sizeOf(all) <= QUICK)

  /** Each event with the one on either side, the end of the chain, and its signed head. */
  const inPart = Effect.fnUntraced(function* (checkpoint: Checkpoint, end: Event, shown: ReadonlyArray<Event>) {
    const { session } = end
    const signed = checkpoint.heads.find((head) => head.session === session)
    if (signed !== undefined && signed.seq > end.seq) {
      return yield* new LogBroken({
        session,
        seq: end.seq + 1,
        problem: `the tail was cut; it ran to event ${signed.seq}`,
      })
    }
    const stretches = [...new Set([...shown.map(({ seq }) => seq), signed?.seq ?? end.seq]).values()].map((seq) => ({
      from: seq - 1,
      to: seq + 1,
    }))
    const read = new Set<number>()
    for (const stretch of [...stretches, { from: end.seq - TAIL, to: end.seq }]) {
      const [from, to] = [Math.max(0, stretch.from), Math.min(end.seq, stretch.to)]
      const found = yield* events.first({ session, after: from - 1, before: to + 1 }, to - from + 1)
      for (let seq = from; seq <= to; seq++) {
        const event = found[seq - from]
        const problem =
          event?.seq !== seq
            ? "it is missing"
            : seq === signed?.seq && event.hash !== signed.hash
              ? "it differs from the signed checkpoint, so it or an event before it was rewritten"
              : faultInStretch(event, found[seq - from - 1])
        if (problem !== undefined) return yield* new LogBroken({ session, seq, problem })
        read.add(seq)
      }
    }
    const unsigned = [...read].filter((seq) => seq > (signed?.seq ?? -1)).length
    return { ok: true, scope: "part", events: read.size, unsigned } as const
  })

  const around = Effect.fnUntraced(function* (checkpoint: Checkpoint, shown: ReadonlyArray<Event>) {
    if (yield* isSmall(checkpoint)) return yield* inFull(checkpoint)
    const total = { ok: true as const, scope: "session" as "session" | "part", events: 0, unsigned: 0 }
    for (const session of new Set(shown.map((event) => event.session))) {
      const own = shown.filter((event) => event.session === session)
      for (const end of yield* events.last({ session }, 1)) {
        const found = yield* total.events + end.seq < QUICK ? inFull(checkpoint, session) : inPart(checkpoint, end, own)
        total.events += found.events
        total.unsigned += found.unsigned
        if (found.scope === "part") total.scope = "part"
      }
    }
    return total
  })

  return Integrity.of({
    whole: checking((checkpoint) => inFull(checkpoint)),
    session: (session) =>
      checking((checkpoint) =>
        Effect.flatMap(isSmall(checkpoint), (small) => inFull(checkpoint, small ? undefined : session)),
      ),
    around: (shown) => checking((checkpoint) => around(checkpoint, shown)),
  })
})

export const layer: Layer.Layer<Integrity, never, Checkpoints | Ledger | Store> = Layer.effect(Integrity, make)
