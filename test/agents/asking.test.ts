import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect } from "@effect/vitest"
import { Effect, Stream } from "effect"
import { Ledger, Session } from "effect-lodestar"
import { Rig } from "effect-lodestar/probe"
import { agents, readEvent } from "../../src/adapters/hosts/hooks/Events.ts"
import { isPrompted } from "../../src/adapters/hosts/hooks/GeminiTools.ts"
import { govern } from "../../src/adapters/hosts/hooks/Govern.ts"
import { scenario } from "../support/scenario.ts"

const read = (hook_event_name, fields) =>
  Effect.flatMap(Rig, ({ workspace: cwd }) =>
    readEvent(agents["gemini-cli"], JSON.stringify({ session_id: "s", cwd, hook_event_name, ...fields }), {}),
  )

/** Governs an event of Gemini CLI as if the user were at its prompt. */
const send = (name, fields) =>
  Effect.flatMap(read(name, fields), (event) =>
    govern({ ...event, canAsk: () => true }, { ask: true, isExcepted: () => false, guarded: [] }),
  )

const yeses = Effect.gen(function* () {
  const events = yield* Stream.runCollect((yield* Ledger.Ledger).events((yield* Session.Session).id))
  return Array.from(events).filter(({ type, payload }) => type === "action.approved" && payload.asked).length
})

const PUSH = { tool_name: "run_shell_command", tool_input: { command: "git push --force" } }
const RAN = { tool_response: { llmContent: "done" } }
const options = { policy: { extends: "coding" } }

describe("a result from Gemini CLI, which has no call ids,", () => {
  scenario(
    "is a yes if the call was asked about and ran",
    function* () {
      expect((yield* send("BeforeTool", PUSH)).decision).toBe("ask")
      yield* send("AfterTool", { ...PUSH, ...RAN })
      expect(yield* yeses).toBe(1)
    },
    options,
  )

  scenario(
    "is no yes if Gemini CLI refused the call, which it does without asking",
    function* () {
      yield* send("BeforeTool", PUSH)
      yield* send("AfterTool", { ...PUSH, tool_response: { llmContent: "no", error: { message: "no" } } })
      expect(yield* yeses).toBe(0)
    },
    options,
  )

  scenario(
    "is no yes to a call that was declined in an earlier turn",
    function* () {
      yield* send("BeforeTool", PUSH)
      yield* send("BeforeAgent", { prompt: "Do something else" })
      yield* send("AfterTool", { ...PUSH, ...RAN })
      expect(yield* yeses).toBe(0)
    },
    options,
  )

  scenario(
    "goes to an allowed call that is still running, and not to its twin that was asked about",
    function* () {
      const write = { tool_name: "write_file", tool_input: { file_path: "a.txt", content: "" } }
      expect(yield* send("BeforeTool", write)).toBeUndefined()
      yield* send("BeforeTool", { tool_name: "read_file", tool_input: { file_path: "b.txt" } })
      expect((yield* send("BeforeTool", write)).decision).toBe("ask")
      yield* send("AfterTool", { ...write, ...RAN })
      expect(yield* yeses).toBe(0)
    },
    { policy: { extends: "strict" } },
  )
})

scenario("Gemini CLI is asked only about calls that it puts to the user", function* () {
  writeFileSync(join((yield* Rig).workspace, "a.txt"), "one\r\ntwo two")
  const edit = (old_string, more) => ["replace", { file_path: "a.txt", old_string, new_string: "x", ...more }]
  const cases = [
    [true, "run_shell_command", { command: "git push" }],
    [true, "write_file", { file_path: "b.txt", content: "" }],
    [true, ...edit("one\ntwo")],
    [true, ...edit("two", { allow_multiple: true })],
    [true, ...edit("", { file_path: "new.txt" })],
    [false, ...edit("two")],
    [false, ...edit("three")],
    [false, ...edit("")],
    [false, "mcp_mail_send", {}, { mcp_context: { server_name: "mail", tool_name: "send" } }],
    [false, "activate_skill", { name: "a" }],
  ]
  for (const [expected, tool_name, tool_input, more] of cases) {
    const { call } = yield* read("BeforeTool", { tool_name, tool_input, ...more })
    expect(isPrompted(call), JSON.stringify([tool_name, tool_input])).toBe(expected)
  }
})
