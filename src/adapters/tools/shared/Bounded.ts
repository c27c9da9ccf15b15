import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import * as Scrub from "./Scrub.ts"

export interface Bytes {
  readonly bytes: Buffer
  readonly truncated: boolean
}

export interface Text {
  readonly text: string
  readonly truncated: boolean
}

const collect = <E, R>(
  source: Stream.Stream<Uint8Array, E, R>,
  maxBytes: number,
  rest: "leave" | "discard",
): Effect.Effect<Bytes, E, R> =>
  Effect.suspend(() => {
    const kept: Array<Uint8Array> = []
    let seen = 0
    const keep = (chunk: Uint8Array): boolean => {
      if (seen < maxBytes) kept.push(chunk.subarray(0, maxBytes - seen))
      seen += chunk.length
      return rest === "discard" || seen <= maxBytes
    }
    return Effect.map(
      Stream.runForEachWhile(source, (chunk) => Effect.sync(() => keep(chunk))),
      () => ({ bytes: Buffer.concat(kept), truncated: seen > maxBytes }),
    )
  })

/** The first `maxBytes` of a stream, which is closed as soon as it goes past them. */
export const bytes = <E, R>(source: Stream.Stream<Uint8Array, E, R>, maxBytes: number): Effect.Effect<Bytes, E, R> =>
  collect(source, maxBytes, "leave")

/**
 * The first `maxBytes` as UTF-8, cut between characters. `data` should run `scrubber.reach` bytes further, if there
 * is that much, so that a credential lying across the cut is seen whole.
 */
export const cut = (data: Uint8Array, maxBytes: number, scrubber: Scrub.Scrubber = Scrub.none): Text => {
  const truncated = data.length > maxBytes
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true })
  const head = decoder.decode(data.subarray(0, maxBytes), { stream: truncated })
  const beyond = decoder.decode(data.subarray(maxBytes, maxBytes + scrubber.reach))
  return { text: scrubber.text(head + beyond, head.length), truncated }
}

const reader =
  (rest: "leave" | "discard") =>
  <E, R>(
    source: Stream.Stream<Uint8Array, E, R>,
    maxBytes: number,
    scrubber: Scrub.Scrubber = Scrub.none,
  ): Effect.Effect<Text, E, R> =>
    Effect.map(collect(source, maxBytes + scrubber.reach + 1, rest), (read) => cut(read.bytes, maxBytes, scrubber))

/** Reads scrubbed text up to the cap, and closes the stream there. */
export const text = reader("leave")

/** As `text`, but reads on to the end and keeps nothing more, so that a child process never blocks on a full pipe. */
export const drain = reader("discard")
