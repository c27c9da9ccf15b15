import { parseArgs } from "node:util"
import * as Duration from "effect/Duration"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { AGENTS, type AgentName } from "../../../domain/agents/Agents.ts"
import { TIMEOUT_SECONDS } from "../../../domain/agents/Descriptor.ts"
import { messageOf } from "../../../domain/shared/Errors.ts"
import { describe } from "../../../domain/shared/Schemas.ts"
import { Span } from "../../../domain/shared/Time.ts"

export interface Flags {
  readonly agent: AgentName
  readonly policy: string | undefined
  readonly workspace: ReadonlyArray<string>
  readonly exceptServers: ReadonlyArray<string>
  readonly ask: boolean
  readonly deadline: Duration.Duration
}

const OPTIONS = {
  policy: { type: "string" },
  workspace: { type: "string", multiple: true },
  "except-server": { type: "string", multiple: true },
  "no-ask": { type: "boolean" },
  deadline: { type: "string", default: `${TIMEOUT_SECONDS / 2}s` },
} as const

/** Reads the words after `lodestar hook`. The command's own argument parser is too slow to load at every tool call. */
export const parseFlags = (words: ReadonlyArray<string>): Either.Either<Flags, string> =>
  Either.gen(function* () {
    const { values, positionals } = yield* Either.try({
      try: () => parseArgs({ args: [...words], options: OPTIONS, allowPositionals: true }),
      catch: messageOf,
    })
    const agent = AGENTS.find((it) => it === positionals.join(" "))
    if (agent === undefined) return yield* Either.left(`Name the agent: lodestar hook ${AGENTS.join("|")}`)
    const deadline = yield* Either.mapLeft(Schema.decodeEither(Span)(values.deadline), describe)
    return {
      agent,
      policy: values.policy,
      workspace: values.workspace ?? [],
      exceptServers: values["except-server"] ?? [],
      ask: values["no-ask"] !== true,
      deadline: Duration.min(deadline, Duration.days(1)),
    }
  })
