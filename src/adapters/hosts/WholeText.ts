import type { Readable } from "node:stream"
import * as Effect from "effect/Effect"
import { MAX_BYTES } from "../../domain/shared/Json.ts"

/** Undefined for a stream over the limit, whose bytes are dropped as they come. Fails if it is cut short. */
export const wholeText = (body: Readable, mostBytes = MAX_BYTES): Effect.Effect<string | undefined, Error> =>
  Effect.async((resume) => {
    const chunks: Array<Buffer> = []
    let size = 0
    body.on("data", (chunk: Buffer) => {
      size += chunk.length
      if (size <= mostBytes) chunks.push(chunk)
    })
    body.once("end", () =>
      resume(Effect.succeed(size > mostBytes ? undefined : new TextDecoder().decode(Buffer.concat(chunks)))),
    )
    body.on("error", (error) => resume(Effect.fail(error)))
    return Effect.sync(() => body.destroy())
  })
