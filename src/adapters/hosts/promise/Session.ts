import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import type { Grade } from "../../../domain/kernel/Grade.ts"
import { describe } from "../../../domain/shared/Schemas.ts"
import * as PlainTool from "../PlainTool.ts"
import { type Host, isInsideTool } from "./Host.ts"
import { inputOf, type JsonSchema, type StandardSchema } from "./Inputs.ts"
import { type GovernOptions, govern } from "./VercelAi.ts"

interface ToolOptions<Given, In, Out> extends Grade {
  readonly name: string
  readonly input: StandardSchema<Given, In> | JsonSchema
  /** Gets the validated input. The signal aborts when the caller's does, or when Lodestar closes. */
  readonly run: (input: In, context: { readonly signal: AbortSignal }) => Out | PromiseLike<Out>
}

/** One conversation of one agent. What its user says vouches only for its own calls. */
export interface Session {
  readonly id: string
  /** Records the user's own words, which vouch for the targets that they name. Never pass it a tool's output. */
  readonly prompt: (text: string) => Promise<void>
  /** Wraps a function so that each call goes through the kernel. A call that may not run rejects with `Refused`. */
  readonly tool: <In, Out, Given = In>(
    tool: ToolOptions<Given, In, Out>,
  ) => (input: Given, options?: { readonly signal?: AbortSignal | undefined }) => Promise<Out>
  /** Does the same for each tool in a tool set of the Vercel AI SDK. */
  readonly govern: <Tools extends Readonly<Record<string, object>>>(
    tools: Tools,
    options: GovernOptions<NoInfer<keyof Tools>>,
  ) => Tools
}

const decodeDeclaration = Schema.decodeUnknownEither(PlainTool.Declaration, { onExcessProperty: "error" })

export const make = (id: string, host: Host): Session => ({
  id,
  prompt: async (text) => {
    if (typeof text !== "string") throw new TypeError("A prompt must be a string")
    if (!isInsideTool()) await host.hear(text)
  },
  tool: <In, Out, Given>({ input, run, ...declared }: ToolOptions<Given, In, Out>) => {
    const definition = Either.all([Either.mapLeft(decodeDeclaration(declared), describe), inputOf(input)]).pipe(
      Either.filterOrLeft(
        () => typeof run === "function",
        () => "its run must be a function",
      ),
      Either.flatMap(([declaration, decoder]) => PlainTool.define(declaration, decoder)),
      Either.getOrThrowWith((problem) => new TypeError(`The tool ${declared.name} cannot be defined: ${problem}`)),
    )
    const handler = (decoded: unknown, signal: AbortSignal): unknown => run(decoded as In, { signal })
    return (given: Given, options?: { readonly signal?: AbortSignal | undefined }) =>
      host.call({ definition, input: given, handler, signal: options?.signal }) as Promise<Out>
  },
  govern: (tools, options) => govern(host, tools, options),
})
