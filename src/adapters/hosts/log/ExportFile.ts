import type { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { Checkpoint, isSignedBy } from "../../../domain/ledger/Checkpoint.ts"
import { Event } from "../../../domain/ledger/Event.ts"
import { LogBroken, type Verified, verify } from "../../../domain/ledger/Verification.ts"
import { repeatsKey } from "../../../domain/shared/JsonKeys.ts"
import { describe } from "../../../domain/shared/Schemas.ts"
import { type BadFile, fileLines, type Line } from "../Lines.ts"

/** A parser keeps only one of two equal keys, and another reader might keep the one that was never hashed. */
const Unambiguous = Schema.String.pipe(
  Schema.filter(
    (text) =>
      Either.getOrElse(
        Either.try(() => !repeatsKey(text, JSON.parse(text))),
        () => true,
      ) || "it repeats a key",
  ),
)

const decodeLine = <A, I>(schema: Schema.Schema<A, I>, what: string) => {
  // A field that the hashes do not cover could say anything, so none is let through.
  const decode = Schema.decodeUnknown(Schema.compose(Unambiguous, Schema.parseJson(schema)), {
    onExcessProperty: "error",
  })
  return ({ number, text }: Line): Effect.Effect<A, LogBroken> =>
    Effect.mapError(
      decode(text),
      (error) => new LogBroken({ problem: `line ${number} is not ${what} (${describe(error)})` }),
    )
}

/** Verifies an export against keys that the verifier already trusts. */
export const verifyExport = Effect.fnUntraced(function* (
  file: string,
  trusted: ReadonlyArray<string>,
): Effect.fn.Return<Verified, LogBroken | BadFile, FileSystem> {
  const first = yield* Stream.runHead(fileLines(file))
  if (Option.isNone(first)) return yield* new LogBroken({ problem: `${file} is empty` })
  const checkpoint = yield* decodeLine(Checkpoint, "the checkpoint that starts an export")(first.value)
  if (!trusted.some((key) => isSignedBy(key, checkpoint))) {
    const problem = trusted.includes(checkpoint.key)
      ? "its checkpoint was edited"
      : "its checkpoint is not signed by a key that you trust; get the exporter's `lodestar log key`, and pass it as --key"
    return yield* new LogBroken({ problem })
  }
  const events = fileLines(file).pipe(Stream.drop(1), Stream.mapEffect(decodeLine(Event, "an event")))
  return yield* verify(checkpoint, events, { allowUnsigned: false })
})
