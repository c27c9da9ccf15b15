/** Lets a saboteur put a mistake into a tool's handler, while the tool keeps its real schema, grade and preconditions. */
import * as Effect from "effect/Effect"
import * as Approval from "#internal/domain/kernel/Approval"
import type { Definition, Tool } from "#internal/domain/kernel/Tool"
import type { InvalidApproval } from "#internal/domain/shared/Errors"
import { digest } from "#internal/domain/shared/Hash"

const digestOf = <Name extends string, In, Out>(tool: Definition<Name, In, Out>, input: In): Effect.Effect<string> =>
  Effect.orDie(Effect.map(tool.encodeInput(input), digest))

export const withHandler = <Name extends string, In, Out, Err>(
  { definition }: Tool<Name, In, Out, Err>,
  handler: (
    input: NoInfer<In>,
    invocation: Approval.Invocation,
  ) => Effect.Effect<NoInfer<Out>, NoInfer<Err> | InvalidApproval>,
): Tool<Name, In, Out, Err> => ({
  definition,
  run: Effect.fnUntraced(function* (input: In) {
    return yield* handler(input, yield* Approval.spend(definition, yield* digestOf(definition, input)))
  }),
})

/** Runs a tool's real handler as part of a call that the kernel has already admitted. */
export const runUngated = <Name extends string, In, Out, Err>(
  { definition, run }: Tool<Name, In, Out, Err>,
  input: NoInfer<In>,
  invocation: Approval.Invocation,
): Effect.Effect<Out, Err | InvalidApproval> =>
  Effect.flatMap(digestOf(definition, input), (inputDigest) =>
    Approval.provide<Name, Out, Err | InvalidApproval, never>(run(input), {
      tool: definition,
      inputDigest,
      invocation,
    }),
  )
