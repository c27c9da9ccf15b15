import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Checkpoints, Kernel } from "effect-lodestar"
import { events, recordingTool } from "../../packs/support/fixtures.ts"
import { stores } from "../support/postgres.ts"

for (const { name, skip, world } of stores) {
  describe.skipIf(skip)(name, () => {
    it.live("keeps NUL bytes and lone surrogates in tool output, small or large", () =>
      Effect.gen(function* () {
        const awkward = "a\u0000b \ud800 c \udfff \\u0000 😀"
        const output = { small: awkward, large: awkward.repeat(2000), [awkward]: 1 }
        yield* Kernel.call(recordingTool("echo", "L0"), output)
        const [observed] = yield* events("observation.recorded")
        expect(Object.values(observed.payload)).toContainEqual(output)
        const checkpoints = yield* Checkpoints.Checkpoints
        yield* checkpoints.make
        expect((yield* checkpoints.verify).unsigned).toBe(0)
      }).pipe(Effect.provide(world())),
    )
  })
}
