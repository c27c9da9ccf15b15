import type { Readable } from "node:stream"
import * as Effect from "effect/Effect"
import { createParser } from "eventsource-parser"
import { MAX_BYTES } from "../../../domain/shared/Json.ts"

/** Where a stream of server-sent events has got to. */
export interface Position {
  readonly lastId?: string | undefined
  readonly retryMillis?: number
}

/** Reads events until the stream ends or breaks. An event over the limit is given as undefined, and ends it. */
export const readEvents = (
  body: Readable,
  from: Position,
  onData: (data: string | undefined) => void,
): Effect.Effect<Position> =>
  Effect.async((resume) => {
    let position = from
    let unfinished = 0
    const parser = createParser({
      onEvent: ({ id, event = "message", data }) => {
        unfinished = 0
        position = { ...position, lastId: id ?? position.lastId }
        if (event === "message" && data !== "") onData(data)
      },
      onRetry: (retryMillis) => {
        position = { ...position, retryMillis }
      },
    })
    // The parser scans an unfinished line anew at each feed, so it is fed whole lines.
    let partial = ""
    body.setEncoding("utf8").on("data", (chunk: string) => {
      unfinished += chunk.startsWith(":") && partial === "" && chunk.endsWith("\n\n") ? 0 : chunk.length
      partial += chunk
      if (unfinished > MAX_BYTES) {
        onData(undefined)
        body.destroy()
      } else if (/[\r\n]/.test(chunk)) {
        parser.feed(partial)
        partial = ""
      }
    })
    body.on("error", () => {}).once("close", () => resume(Effect.succeed(position)))
    return Effect.sync(() => body.destroy())
  })
