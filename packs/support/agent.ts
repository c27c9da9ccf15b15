import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Kernel, Tool } from "effect-lodestar"

type Grade = Partial<Tool.Definition["grade"]>

/** Has the agent read `output` from a tool with this grade. */
export const read = (name: string, output: unknown, grade: Grade = {}, input: object = {}) =>
  Kernel.call(
    Tool.make({
      name,
      input: Schema.Unknown,
      output: Schema.Unknown,
      ...grade,
      level: grade.level ?? "L0",
      run: () => Effect.succeed(output),
    }),
    input,
  )

/** What becomes of a call: `ran`, or the reasons for which it is held. */
export const fate = (tool: Tool.Any, input: object) =>
  Kernel.call(tool, input).pipe(
    Effect.as("ran"),
    Effect.catchAll((error) =>
      typeof error === "object" && error !== null && "reasons" in error && "request" in error
        ? Effect.succeed(`held: ${error.reasons}`)
        : Effect.fail(error),
    ),
  )

export const FAR_FUTURE = "2999-01-01"
