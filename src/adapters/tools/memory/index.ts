import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Tool from "../../../domain/kernel/Tool.ts"
import { Session } from "../../../services/kernel/Session.ts"
import { MemoryFirewall } from "../../../services/memory/MemoryFirewall.ts"
import { Notes } from "../../../services/memory/Notes.ts"
import { ActivePolicy } from "../../../services/policy/ActivePolicy.ts"
import { recallTool, rememberTool } from "./Tools.ts"

type Needs = MemoryFirewall | Notes | Session

/** `remember` and `recall`, as tools for an agent. */
export const memoryTools: Effect.Effect<ReadonlyArray<Tool.Any>, never, Needs | ActivePolicy> = Effect.map(
  Effect.context<Needs | ActivePolicy>(),
  (context) => {
    const services = Context.pick(MemoryFirewall, Notes, Session)(context)
    const tools: ReadonlyArray<Tool.Tool<string, unknown, unknown, unknown, Needs>> = [
      rememberTool,
      recallTool(Context.get(context, ActivePolicy)),
    ]
    return tools.map(
      (tool): Tool.Any => ({
        definition: tool.definition,
        // The caller's context comes last, so that the session is that of the call.
        run: (input) => Effect.mapInputContext(tool.run(input), (caller) => Context.merge(services, caller)),
      }),
    )
  },
)
