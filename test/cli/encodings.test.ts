import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Rig } from "effect-lodestar/probe"
import { scenario } from "../support/scenario.ts"

scenario("each command that reads a file refuses one in Windows-1252, and says so", function* () {
  const { workspace, lodestar } = yield* Rig
  writeFileSync(join(workspace, "saved"), Buffer.from('{"trusted_authors": ["josé@example.com"]}\n', "latin1"))
  const commands = ["policy check", "memory import", "proxy --config", "log verify"]
  const results = yield* Effect.forEach(commands, (command) => lodestar([...command.split(" "), "saved"]))
  expect(results.map(({ code, stderr }) => `${code} ${stderr}`)).toEqual(
    commands.map(() => expect.stringMatching(/^1 .*saved.*it is not UTF-8/s)),
  )
})
