import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Tool from "../../../../domain/kernel/Tool.ts"
import * as Kernel from "../../../../services/kernel/Kernel.ts"

type Grade = Tool.Definition["grade"]

const Input = Schema.Record({ key: Schema.String, value: Schema.Unknown })
type Input = typeof Input.Type

/** A tool that returns its arguments, and lists the calls that really ran. */
export const recordingTool = (
  name: string,
  level: Grade["level"],
  more: Partial<Tool.Description<string, Input, Input, Input, Input>> = {},
) => {
  const runs: Array<Input> = []
  const run = (input: Input) =>
    Effect.as(
      Effect.sync(() => runs.push(input)),
      input,
    )
  return { ...Tool.make({ name, level, input: Input, output: Input, ...more, run }), runs }
}

/** Has the agent read `output` from a tool with this grade. */
export const read = (name: string, output: unknown, grade: Partial<Grade> = {}, input: object = {}) =>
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

/** What becomes of a call: `ran`, or `held: ` and the reasons. */
export const fate = (tool: Tool.Any, input: object) =>
  Kernel.call(tool, input).pipe(
    Effect.as("ran"),
    Effect.catchAll((error) =>
      typeof error === "object" && error !== null && "reasons" in error && "request" in error
        ? Effect.succeed(`held: ${error.reasons}`)
        : Effect.fail(error),
    ),
  )
