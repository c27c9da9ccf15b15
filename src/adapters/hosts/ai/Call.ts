import * as AiError from "@effect/ai/AiError"
import * as AiTool from "@effect/ai/Tool"
import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Tool from "../../../domain/kernel/Tool.ts"
import { type Annotations, contractOf } from "../../../domain/mcp/Annotations.ts"
import { messageOf, Refusal } from "../../../domain/shared/Errors.ts"
import type { WaitOptions } from "../../../services/approvals/Approvals.ts"
import * as Kernel from "../../../services/kernel/Kernel.ts"
import type { Session } from "../../../services/kernel/Session.ts"
import { resultOf } from "./Refused.ts"

export interface Handled {
  readonly isFailure: boolean
  readonly result: unknown
  readonly encodedResult: unknown
}

export const broken = (cause: unknown): AiError.UnknownError =>
  new AiError.UnknownError({ module: "Lodestar", method: "govern", description: messageOf(cause), cause })

/** The services that a tool's schemas need are in the generation's requirements, and so are there when they run. */
const withoutContext = (schema: unknown): Schema.Schema<unknown> => schema as Schema.Schema<unknown>

/** A provider's tool has no annotations, whatever its type says. */
const hintsOf = ({ annotations = Context.empty() }: AiTool.Any): Annotations => ({
  readOnlyHint: Context.get(annotations, AiTool.Readonly),
  destructiveHint: Context.get(annotations, AiTool.Destructive),
  openWorldHint: Context.get(annotations, AiTool.OpenWorld),
})

const describe = (tool: AiTool.Any): Tool.Description<string, unknown, unknown, unknown, unknown> => ({
  name: tool.name,
  description: tool.description ?? "",
  ...contractOf(hintsOf(tool)),
  foreign: { parameters: "fields" in tool.parametersSchema ? Object.keys(tool.parametersSchema.fields) : [] },
  input: withoutContext(tool.parametersSchema),
  output: withoutContext(tool.successSchema),
})

/** One call through the kernel. The handler's own results and errors come back as they are, and a refusal as a result. */
export const call = <E, R>(
  tool: AiTool.Any,
  handle: (parameters: unknown) => Effect.Effect<Handled, E, R>,
  parameters: unknown,
  { wait, onHold }: WaitOptions,
): Effect.Effect<Handled, E | AiError.UnknownError, R | Kernel.Kernel | Session> =>
  Effect.suspend(() => {
    let own: { readonly failure?: unknown; readonly answer: Effect.Effect<Handled, E> } | undefined
    const description = describe(tool)
    const governed = Tool.make<string, unknown, unknown, unknown, unknown, unknown>({
      ...description,
      // The handler gets what the gate and the approver saw, with the same defaults filled in.
      run: (input) =>
        Effect.flatMap(Schema.encode(description.input)(input), (encoded) =>
          Effect.matchEffect(handle(encoded), {
            onFailure: (failure) => {
              own = { failure, answer: Effect.fail(failure) }
              return Effect.fail(failure)
            },
            onSuccess: (handled) => {
              own = { failure: handled.isFailure ? handled.result : undefined, answer: Effect.succeed(handled) }
              return handled.isFailure ? Effect.fail(handled.result) : Effect.succeed(handled.result)
            },
          }),
        ) as Effect.Effect<unknown, unknown>,
    })
    return Effect.matchEffect(Kernel.call(governed, parameters, { wait, onHold }), {
      onSuccess: () => own?.answer ?? Effect.dieMessage(`${tool.name} has no result`),
      onFailure: (error): Effect.Effect<Handled, E | AiError.UnknownError> => {
        if (own === undefined) return Schema.is(Refusal)(error) ? Effect.succeed(resultOf(error)) : broken(error)
        // The model never reads a result that could not be recorded.
        return Cause.originalError(error) === Cause.originalError(own.failure) ? own.answer : broken(error)
      },
    })
  })
