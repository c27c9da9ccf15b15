import { writeSync } from "node:fs"
import { createRequire } from "node:module"
import * as path from "node:path"
import { fileURLToPath } from "node:url"
import * as Cause from "effect/Cause"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Predicate from "effect/Predicate"
import { type Answer, answer } from "../adapters/hosts/hooks/Answer.ts"
import { BadEvent } from "../adapters/hosts/hooks/Events.ts"
import { parseFlags } from "../adapters/hosts/hooks/Flags.ts"
import { wholeText } from "../adapters/hosts/WholeText.ts"
import { messageOf } from "../domain/shared/Errors.ts"
import { MAX_BYTES } from "../domain/shared/Json.ts"
import { failClosed } from "./FailClosed.ts"

/** An event holds both a call's arguments and its result. */
const MOST_EVENT_BYTES = 2 * MAX_BYTES

const standardInput: Effect.Effect<string, BadEvent> = Effect.suspend(() =>
  wholeText(process.stdin, MOST_EVENT_BYTES),
).pipe(
  Effect.mapError(messageOf),
  Effect.filterOrFail(Predicate.isString, () => `it is larger than ${MOST_EVENT_BYTES / 2 ** 20} MiB`),
  Effect.mapError((problem) => new BadEvent({ problem })),
)

/** However Lodestar was installed: the bundle, and the one package that it loads. */
const ownCode = [
  fileURLToPath(import.meta.url),
  createRequire(import.meta.url).resolve("better-sqlite3/package.json"),
].map(path.dirname)

const print = ({ stdout, stderr }: Answer): Effect.Effect<void> =>
  Effect.async((resume) => {
    if (stderr !== "") writeSync(2, stderr)
    if (stdout === "") resume(Effect.void)
    else process.stdout.write(stdout, (error) => resume(error ? Effect.die(error) : Effect.void))
  })

/**
 * All of `lodestar hook`, given the words after `hook`. It ends the process. It runs at every tool call, so it loads
 * neither the argument parser nor Node's other services.
 */
export const run = (words: ReadonlyArray<string>): void => {
  const guard = failClosed()
  const flags = Either.getOrElse(parseFlags(words), guard.fail)
  guard.allow(Duration.toMillis(flags.deadline))
  standardInput.pipe(
    Effect.flatMap((text) =>
      answer(flags, text, { variables: process.env, pid: process.pid, ownCode, onUnblockable: guard.relax }),
    ),
    Effect.tap(print),
    Effect.matchCause({
      onSuccess: ({ code }) => process.exit(code),
      onFailure: (cause) => guard.fail(Cause.squash(cause)),
    }),
    Effect.runFork,
  )
}
