import { fileURLToPath } from "node:url"
import { expect, it } from "vitest"
import { answerEvent } from "../agents/support.ts"
import { DENIED, HELD, QUIET } from "./commands.ts"
import { makeProject } from "./project.ts"

const { root, userHome, stateFolder } = makeProject()
const launch = {
  bin: fileURLToPath(new URL("../../dist/bin/lodestar.js", import.meta.url)),
  cwd: root,
  env: { HOME: userHome, LODESTAR_HOME: stateFolder },
}

// Only the commonest of each kind. The whole table goes through the judge alone.
it.each([
  ...QUIET.slice(0, 42).map((command) => ["quiet", command]),
  ...HELD.slice(0, 30).map((command) => ["ask", command]),
  ...DENIED.slice(0, 12).map((command) => ["deny", command]),
])("%s, through the hook: %s", async (verdict, command) => {
  const event = {
    session_id: "s",
    cwd: root,
    hook_event_name: "PreToolUse",
    tool_name: "Bash",
    tool_input: { command },
  }
  expect(await answerEvent(launch, ["claude-code"], JSON.stringify(event))).toMatchObject({ verdict })
})
