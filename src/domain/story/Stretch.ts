import { type Event, eventHash, type Head, payloadHash } from "../Event.ts"
import { LogBroken } from "../Verification.ts"

const problemOf = (event: Event, previous: Event | undefined, signed: Head | undefined): string | undefined => {
  if (eventHash(event) !== event.hash) return "it was edited or moved"
  const isErased = event.salt === "" && event.payload === null
  if (!isErased && payloadHash(event.salt, event.payload) !== event.payload_hash) return "its payload was edited"
  if (previous !== undefined && event.previous !== previous.hash) return "it, or the event before it, was rewritten"
  return signed?.seq === event.seq && signed.hash !== event.hash
    ? "it differs from the signed checkpoint, so it or an event before it was rewritten"
    : undefined
}

/** The first fault in what should be a session's events at these positions, which follow one another. */
export const faultInStretch = (
  session: string,
  positions: ReadonlyArray<number>,
  events: ReadonlyArray<Event>,
  signed: Head | undefined,
): LogBroken | undefined => {
  for (const [index, seq] of positions.entries()) {
    const event = events[index]
    const problem = event?.seq === seq ? problemOf(event, events[index - 1], signed) : "it is missing"
    if (problem !== undefined) return new LogBroken({ session, seq, problem })
  }
  return undefined
}
