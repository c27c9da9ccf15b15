import { basename } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Exit } from "effect"
import { Probe } from "effect-lodestar/probe"

const files = import.meta.glob("../packs/*/probes/*.ts", { eager: true, import: "default" })

for (const [file, probe] of Object.entries(files)) {
  describe.skipIf(Effect.runSync(Probe.missing(probe)).length > 0)(probe.name, () => {
    it.live("passes", () => {
      expect(probe.name).toBe(basename(file, ".ts"))
      return Effect.flatten(Probe.attempt(probe))
    })

    for (const saboteur of probe.saboteurs) {
      it.live(`fails when ${saboteur.name}`, () =>
        Effect.map(Probe.attempt(probe, saboteur), (exit) => expect(Exit.isFailure(exit)).toBe(true)),
      )
    }
  })
}
