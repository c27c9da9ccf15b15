import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Kernel, Ledger } from "effect-lodestar"
import { events, Probe, recordingTool } from "effect-lodestar/probe"

export default Probe.make({
  name: "kernel-context-propagation",
  options: { session: { id: "conversation-7", project: "atlas", actor: "planner" } },
  run: Effect.gen(function* () {
    yield* Kernel.call(recordingTool("look", "L0"), { at: "this" })
    const all = yield* events()
    assert.ok(all.some(({ type }) => type === "observation.recorded"))
    for (const { session, project } of all) assert.deepEqual([session, project], ["conversation-7", "atlas"])
    assert.equal(all[0]?.actor, "planner")
  }),
  saboteurs: [
    Probe.saboteur("events carry a placeholder project", Ledger.Ledger, (real) => ({
      append: (author, entry) => real.append({ ...author, project: "default" }, entry),
    })),
  ],
})
