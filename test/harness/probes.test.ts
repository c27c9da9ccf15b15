import { basename } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Duration, Effect } from "effect"
import * as Trial from "../../src/adapters/hosts/harness/Trial.ts"

// Each probe as it is, against the source. `npm run probes:ci` runs the saboteurs, against the build.
const files = import.meta.glob("../../packs/*/probes/*.ts", { eager: true, import: "default" })

for (const [file, probe] of Object.entries(files)) {
  describe(probe.name, () => {
    it.live("passes", (test) =>
      Effect.map(Trial.run(probe, { timeout: Duration.seconds(100) }), ({ ending, reason }) => {
        expect(probe.name).toBe(basename(file, ".ts"))
        if (ending === "skipped") test.skip(reason)
        expect(ending, reason).toBe("passed")
      }),
    )
  })
}
