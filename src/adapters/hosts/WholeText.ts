import type { Readable } from "node:stream"
import { IllegalArgumentException } from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { MAX_BYTES } from "../../domain/shared/Json.ts"
import { decodeUtf8 } from "../../domain/shared/Utf8.ts"

/** Undefined for a stream over the limit, whose bytes are dropped as they come. Fails if it is cut short. */
export const wholeBytes = (body: Readable, mostBytes = MAX_BYTES): Effect.Effect<Buffer | undefined, Error> =>
  Effect.async((resume) => {
    const chunks: Array<Buffer> = []
    let size = 0
    body.on("data", (chunk: Buffer) => {
      size += chunk.length
      if (size <= mostBytes) chunks.push(chunk)
    })
    body.once("end", () => resume(Effect.succeed(size > mostBytes ? undefined : Buffer.concat(chunks))))
    body.on("error", (error) => resume(Effect.fail(error)))
    return Effect.sync(() => body.destroy())
  })

/** As `wholeBytes`, and it also fails if the bytes are not UTF-8. */
export const wholeText = (body: Readable, mostBytes = MAX_BYTES): Effect.Effect<string | undefined, Error> =>
  Effect.flatMap(
    wholeBytes(body, mostBytes),
    (bytes): Either.Either<string | undefined, Error> =>
      bytes === undefined
        ? Either.right(undefined)
        : Either.mapLeft(decodeUtf8(bytes), (problem) => new IllegalArgumentException(`it is ${problem}`)),
  )
