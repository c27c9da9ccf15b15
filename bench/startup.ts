// What a whole process costs, against `node -e 0`. `npx jiti bench/startup.ts`, after a build.
import assert from "node:assert/strict"
import { spawnSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { BIN, compare, inTurns, millis, scratchFolder } from "./support/measure.ts"

const root = scratchFolder()
const cwd = join(root, "project")
mkdirSync(cwd)

const node = (args: ReadonlyArray<string>, input = "", resident = "on"): Promise<number> =>
  millis(() => {
    const env = { HOME: root, LODESTAR_HOME: join(root, "state"), LODESTAR_RESIDENT: resident }
    const { status, stderr } = spawnSync(process.execPath, args, { cwd, env, input })
    assert.equal(status, 0, stderr.toString())
  })

// As after `lodestar init`: each run reads a signed policy, and checks it against a pinned key.
writeFileSync(join(cwd, "lodestar.yaml"), "extends: coding\n")
await node([BIN, "approve", "keygen", "--no-passphrase"])
await node([BIN, "policy", "sign"])

let calls = 0
const hook =
  (tool_name: string, tool_input: object, resident = "on") =>
  () => {
    const event = { hook_event_name: "PreToolUse", session_id: "bench", cwd, permission_mode: "default" }
    const input = JSON.stringify({ ...event, tool_name, tool_input, tool_use_id: `call-${++calls}` })
    return node([BIN, "hook", "claude-code"], input, resident)
  }

const result = async (): Promise<number> => {
  const tool_input = { file_path: join(cwd, "index.ts") }
  await hook("Read", tool_input)()
  const call = { tool_name: "Read", tool_input, tool_use_id: `call-${calls}` }
  const tool_response = `export const value${calls} = ${calls}\n`.repeat(40)
  const event = { hook_event_name: "PostToolUse", session_id: "bench", cwd, ...call, tool_response }
  return node([BIN, "hook", "claude-code"], JSON.stringify(event))
}

// The first hook starts the resident process, which ends when the scratch folder is removed.
await hook("Bash", { command: "ls" })()
await setTimeout(2000)

const [bare = 0, help = 0, read = 0, bash = 0, after = 0, alone = 0] = await inTurns(
  Number(process.argv[2] ?? 60),
  () => node(["-e", "0"]),
  () => node([BIN, "--help"]),
  hook("Read", { file_path: join(cwd, "index.ts") }),
  hook("Bash", { command: "npm test 2>&1 | tail -20" }),
  result,
  hook("Bash", { command: "npm test 2>&1 | tail -20" }, "off"),
)
compare("--help", help, bare, "at most 2.5")
compare("PreToolUse for a Read", read, bare, "at most 2")
compare("PreToolUse for a Bash command", bash, bare, "at most 2")
compare("PostToolUse for a Read of 1 kB", after, bare, "at most 2")
compare("PreToolUse for a Bash command, with no resident process", alone, bare, "none")
