import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { Checkpoint } from "./Checkpoint.ts"
import { type Event, eventHash, type Head, payloadHash } from "./Event.ts"

/** The record is not what was written. Names the first bad event, where there is one to name. */
export class LogBroken extends Schema.TaggedError<LogBroken>()("LogBroken", {
  session: Schema.optional(Schema.String),
  seq: Schema.optional(Schema.Number),
  problem: Schema.String,
}) {
  override get message(): string {
    const where = this.session === undefined ? "" : ` at event ${this.seq} of session ${this.session}`
    return `The log is broken${where}: ${this.problem}`
  }
}

export interface Verified {
  readonly sessions: number
  readonly events: number
  /** Events after the checkpoint. They chain correctly, but nothing would show that some had been cut or rewritten. */
  readonly unsigned: number
  readonly checkpoint_at: string
  readonly complete: boolean
}

const faultIn = (event: Event, last: Head | undefined, signed: Head | undefined): LogBroken | undefined => {
  const seq = last === undefined ? 0 : last.seq + 1
  const fault = (problem: string): LogBroken => new LogBroken({ session: event.session, seq, problem })
  if (event.seq !== seq) return fault(`it is missing or out of order; event ${event.seq} stands in its place`)
  if (eventHash(event) !== event.hash) return fault("it was edited or moved")
  if (payloadHash(event.salt, event.payload) !== event.payload_hash) return fault("its payload was edited")
  if (event.previous !== (last?.hash ?? null)) {
    return new LogBroken({
      session: event.session,
      seq: last?.seq ?? 0,
      problem: "it was rewritten; the next event does not follow from it",
    })
  }
  if (signed?.seq === seq && signed.hash !== event.hash) {
    return fault("it differs from the signed checkpoint, so it or an event before it was rewritten")
  }
  return undefined
}

/** Checks every chain, and that each reaches its signed head. The caller has checked the checkpoint's signature. */
export const verify = <E, R>(
  checkpoint: Checkpoint,
  events: Stream.Stream<Event, E, R>,
  options: { readonly allowUnsigned: boolean },
): Effect.Effect<Verified, LogBroken | E, R> =>
  Effect.gen(function* () {
    const signed = new Map(checkpoint.heads.map((head) => [head.session, head]))
    const reached = new Map<string, Head>()
    const tally = { events: 0, unsigned: 0 }
    yield* Stream.runForEach(events, (event) => {
      const { session, seq, hash } = event
      const fault = faultIn(event, reached.get(session), signed.get(session))
      if (fault !== undefined) return Effect.fail(fault)
      if (seq > (signed.get(session)?.seq ?? -1)) {
        if (!options.allowUnsigned) return new LogBroken({ session, seq, problem: "it was added after the signing" })
        tally.unsigned += 1
      }
      tally.events += 1
      reached.set(session, { session, seq, hash })
      return Effect.void
    })
    for (const head of checkpoint.heads) {
      const seq = (reached.get(head.session)?.seq ?? -1) + 1
      if (seq > head.seq) continue
      const problem = seq === 0 ? "the whole session was deleted" : `the tail was cut; it ran to event ${head.seq}`
      return yield* new LogBroken({ session: head.session, seq, problem })
    }
    return { sessions: reached.size, ...tally, checkpoint_at: checkpoint.at, complete: checkpoint.complete }
  })
