import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { decodeUtf8 } from "../../domain/shared/Utf8.ts"

export class BadFile extends Schema.TaggedError<BadFile>()("BadFile", {
  file: Schema.String,
  line: Schema.optional(Schema.Number),
  problem: Schema.String,
}) {
  override get message(): string {
    return `${this.file}${this.line === undefined ? "" : `:${this.line}`}: ${this.problem}`
  }
}

export interface Line {
  /** From 1, counting blank lines. */
  readonly number: number
  /** Undefined for a line over the limit, whose bytes were dropped as they came. */
  readonly text: string | undefined
  /** For such a line, its start and its end. */
  readonly edges?: string
  /** Set for a line that is not UTF-8. Its text is damaged, and serves only to answer or report it. */
  readonly problem?: string
}

const NEWLINE = 10
const EDGE_BYTES = 300

/** Gives the lines that each chunk completes, blank ones apart. Memory stays within `maxBytes`, however long a line is. */
export const splitter = (maxBytes: number): ((chunk: Uint8Array) => Array<Line>) => {
  let parts: Array<Uint8Array> = []
  let size = 0
  let number = 0
  const take = (part: Uint8Array): void => {
    size += part.length
    if (part.length > 0) parts.push(part)
    if (size <= maxBytes) return
    const kept = Buffer.concat(parts)
    parts = [Buffer.from(kept.subarray(0, EDGE_BYTES)), Buffer.from(kept.subarray(EDGE_BYTES).subarray(-EDGE_BYTES))]
  }
  const finish = (): Line => {
    const bytes = Buffer.concat(parts)
    const decoded = decodeUtf8(bytes)
    const text = Either.getOrElse(decoded, () => bytes.toString()).trim()
    const line: Line =
      size > maxBytes
        ? { number: ++number, text: undefined, edges: text }
        : { number: ++number, text, ...(Either.isLeft(decoded) && { problem: decoded.left }) }
    parts = []
    size = 0
    return line
  }
  return (chunk) => {
    const finished: Array<Line> = []
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      take(chunk.subarray(start, end))
      finished.push(finish())
      start = end + 1
    }
    take(chunk.subarray(start))
    return finished.filter(({ text }) => text !== "")
  }
}

/** Completes a last line that has no line end. */
export const LAST_CHUNK: Uint8Array = Uint8Array.of(NEWLINE)

export const lines = <E, R>(bytes: Stream.Stream<Uint8Array, E, R>, maxBytes: number): Stream.Stream<Line, E, R> =>
  Stream.suspend(() => Stream.mapConcat(Stream.concat(bytes, Stream.make(LAST_CHUNK)), splitter(maxBytes)))

/** A line of a log or a transcript can hold several messages of the largest size. */
export const MAX_LINE_BYTES = 256 * 1024 * 1024

export const fileLines = (file: string): Stream.Stream<Line, BadFile, FileSystem> =>
  Stream.unwrap(Effect.map(FileSystem, (fs) => lines(fs.stream(file), MAX_LINE_BYTES))).pipe(
    Stream.mapError((error) => new BadFile({ file, problem: error.description ?? error.message })),
    Stream.mapEffect((line) =>
      line.problem === undefined
        ? Effect.succeed(line)
        : new BadFile({ file, line: line.number, problem: `it is ${line.problem}` }),
    ),
  )
