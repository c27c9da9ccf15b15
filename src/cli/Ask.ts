import { createInterface } from "node:readline"
import * as Effect from "effect/Effect"

const TYPE_AHEAD_MILLIS = 150

export const hasTerminal = (): boolean => process.stdin.isTTY === true && process.stdout.isTTY === true

/** Keys pressed before a question was on the screen must not answer it. */
const discardTypeAhead: Effect.Effect<void> = Effect.acquireUseRelease(
  Effect.sync(() => process.stdin.setRawMode(true).resume()),
  () => Effect.sleep(TYPE_AHEAD_MILLIS),
  (stdin) => Effect.sync(() => stdin.pause().setRawMode(false)),
)

/** Reads one line. Ctrl-C and the end of input interrupt. */
export const ask = (question: string): Effect.Effect<string> =>
  Effect.zipRight(
    process.stdin.isTTY ? discardTypeAhead : Effect.void,
    Effect.acquireUseRelease(
      Effect.sync(() => createInterface({ input: process.stdin, output: process.stdout })),
      (terminal) =>
        Effect.async<string>((resume) => {
          terminal.once("close", () => resume(Effect.interrupt))
          terminal.question(question, (reply) => resume(Effect.succeed(reply.trim())))
        }),
      (terminal) => Effect.sync(() => terminal.close()),
    ),
  )

/** Anything but a yes is a no. */
export const confirm = (question: string): Effect.Effect<boolean> =>
  Effect.map(ask(`${question} [y/N] `), (reply) => /^y(?:es)?$/i.test(reply))
