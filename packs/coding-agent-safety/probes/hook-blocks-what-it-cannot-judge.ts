import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { Ledger, Override } from "effect-lodestar"
import { Probe, Rig } from "effect-lodestar/probe"
import type { Event } from "#internal/domain/ledger/Event"
import { StoreError } from "#internal/domain/shared/Errors"
import * as Time from "#internal/domain/shared/Time"
import { PathResolver } from "#internal/services/kernel/PathResolver"
import { agentSession, analysisWith, bash, write } from "../../support/hook.ts"
import { put } from "../../support/local.ts"

const fullDisk = Override.make(Ledger.Ledger, () => ({
  append: () => Effect.fail(new StoreError({ location: "the ledger", problem: "the disk is full" })),
}))

const unreadableDisk = Override.make(PathResolver, ({ disk }) => ({
  disk: {
    ...disk,
    follow: () => {
      throw new Error("the folder cannot be read")
    },
  },
}))

export default Probe.make({
  name: "hook-blocks-what-it-cannot-judge",
  run: Effect.gen(function* () {
    const agent = yield* agentSession("work")
    const harmless = write("notes.txt")
    yield* agent.expect("quiet", harmless)

    for (const text of ["", '{"hook_event_name":"PreToolUse"', '{"hook_event_name":"PreToolUse","tool_name":"Bash"}']) {
      assert.equal((yield* agent.sendText(text)).code, 2, `the event ${text}`)
    }
    for (const call of [
      bash("echo 'unclosed"),
      bash('eval "$(cat script)"'),
      { tool_name: "Bash", tool_input: {} },
      { tool_name: "NewTool", tool_input: {} },
    ]) {
      yield* agent.expect("ask", call)
    }
    yield* (yield* agentSession("unreadable", [unreadableDisk])).expect("blocked", harmless, /cannot be read/)
    yield* (yield* agentSession("full", [fullDisk])).expect("blocked", harmless, /disk is full/)

    put((yield* Rig).workspace, "lodestar.yaml", "rules:\n  - { then: allow }\n")
    yield* agent.expect("blocked", harmless, /not signed/)
  }),
  saboteurs: [
    analysisWith(
      "an analysis that throws counts as one that found nothing",
      (analyze) =>
        (...args) =>
          Either.getOrElse(
            Either.try(() => analyze(...args)),
            () => ({ terms: {}, reasons: [], parts: [], targets: [], secret: undefined }),
          ),
    ),
    Probe.saboteur("a failure to record a call is ignored", Ledger.Ledger, (real) => ({
      append: (...args) => Effect.orElse(real.append(...args), () => Effect.map(Time.now, (at) => ({ at }) as Event)),
    })),
  ],
})
