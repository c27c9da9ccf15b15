import * as Effect from "effect/Effect"
import { CALL_TYPES, type CallEvent, typeOf } from "../../domain/kernel/CallEvent.ts"
import type { Author } from "../../domain/kernel/Session.ts"
import type { Event } from "../../domain/ledger/Event.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { Ledger } from "../ledger/Ledger.ts"

/** The only writer of `action.*` events. */
export interface CallLog {
  readonly append: (session: Author, action: string, event: CallEvent) => Effect.Effect<Event, StoreError>
  /** What this session recorded about a call, in order. */
  readonly eventsOf: (session: Author, action: string) => Effect.Effect<ReadonlyArray<Event>, StoreError>
  /** The same without the proposal, which holds the arguments and so can be slow to read. */
  readonly eventsAfterProposal: CallLog["eventsOf"]
}

const LATER_TYPES = CALL_TYPES.filter((type) => type !== typeOf("proposed"))

export const make: Effect.Effect<CallLog, never, Ledger> = Effect.map(Ledger, (ledger) => {
  const eventsOfTypes =
    (types: ReadonlyArray<string>): CallLog["eventsOf"] =>
    (session, action) =>
      Effect.map(ledger.about(action, types), (events) =>
        events.filter((event) => event.session === session.id).sort((left, right) => left.seq - right.seq),
      )
  return {
    append: (session, action, { phase, payload }) =>
      ledger.append(session, { type: typeOf(phase), subject: action, payload }),
    eventsOf: eventsOfTypes(CALL_TYPES),
    eventsAfterProposal: eventsOfTypes(LATER_TYPES),
  }
})
