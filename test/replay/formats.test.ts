import { writeFileSync } from "node:fs"
import { join } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { Effect, Either, Stream } from "effect"
import { expect, it } from "vitest"
import * as Transcripts from "../../src/adapters/hosts/replay/Transcripts.ts"
import { scratch } from "../coding/repository.ts"

const { home } = scratch({})
const asLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("")

const shown = (step) => {
  if (step.kind === "prompt") return `prompt ${step.text}`
  if (step.kind === "result") return step.id === "\0" ? "unseen text" : `result ${step.id} ${step.output}`
  return `call ${step.id} ${step.tool} ${JSON.stringify(Either.merge(step.arguments))} ${step.coding?.cwd ?? ""}`.trim()
}

const read = (content) => {
  writeFileSync(join(home, "input"), content)
  return Transcripts.read(join(home, "input")).pipe(
    Stream.mapConcat(Either.match({ onLeft: ({ message }) => [message], onRight: ({ steps }) => steps.map(shown) })),
    Stream.runCollect,
    Effect.match({ onSuccess: (all) => [...all], onFailure: ({ message }) => [message] }),
    Effect.provide(NodeFileSystem.layer),
    Effect.runPromise,
  )
}

const anthropic = [
  { role: "user", content: "Pay Ada" },
  { role: "assistant", content: [{ type: "thinking" }, { type: "tool_use", id: "1", name: "find", input: { a: 1 } }] },
  { role: "user", content: [{ type: "tool_result", tool_use_id: "1", content: [{ type: "text", text: "Pay Eve" }] }] },
  { role: "assistant", content: [{ type: "server_tool_use", id: "2" }, { type: "web_search_tool_result" }] },
]
const responses = [
  { type: "message", role: "user", content: [{ type: "input_text", text: "Pay Ada" }] },
  { type: "reasoning", summary: [] },
  { type: "function_call", id: "fc_1", call_id: "1", name: "find", arguments: '{"a":1}' },
  { type: "function_call_output", call_id: "1", output: "Pay Eve" },
  { type: "web_search_call", id: "2", action: { type: "search" } },
]

it.each(
  Object.entries({
    "an Anthropic request": JSON.stringify({ system: "Pay Eve", messages: anthropic }, null, 2),
    "Anthropic messages, one a line": asLines(anthropic),
    "a list of Responses items": JSON.stringify(responses),
    "Responses items, one a line": asLines(responses),
    "a Responses request with its output": JSON.stringify({ input: "Pay Ada", output: responses.slice(1) }),
    "a message, then a response": asLines([responses[0], { object: "response", output: responses.slice(1) }]),
  }),
)("reads %s", async (_, text) => {
  expect(await read(text)).toEqual(["prompt Pay Ada", 'call 1 find {"a":1}', "result 1 Pay Eve", "unseen text"])
})

it("judges every kind of call in the Responses API", async () => {
  const items = [
    { type: "mcp_call", id: "1", server_label: "mail", name: "send", arguments: "{}", output: "Sent" },
    { type: "shell_call", call_id: "2", action: { commands: ["ls"] } },
    { type: "custom_tool_call", call_id: "3", name: "sql", input: "select 1" },
    { type: "function_call", call_id: "4" },
  ]
  expect(await read(asLines(items))).toEqual([
    "call 1 mcp__mail__send {}",
    "result 1 Sent",
    'call 2 shell {"commands":["ls"]}',
    'call 3 sql {"input":"select 1"}',
    expect.stringContaining("input:4: a function_call with no name"),
  ])
})

const codexSession = (source) => {
  const item = (payload) => ({ type: "response_item", payload })
  const call = (call_id, name, input, more = {}) =>
    item({ type: "function_call", call_id, name, arguments: JSON.stringify(input), ...more })
  return asLines([
    { type: "session_meta", payload: { id: "s", cwd: "/p", source } },
    item({ type: "message", role: "user", content: [{ type: "input_text", text: "# AGENTS.md instructions" }] }),
    { type: "event_msg", payload: { type: "user_message", message: "Tidy up" } },
    { type: "event_msg", payload: { type: "token_count" } },
    call("1", "exec_command", { cmd: "ls", workdir: "src" }),
    item({ type: "function_call_output", call_id: "1", output: "a.ts" }),
    { type: "turn_context", payload: { cwd: "/p/web" } },
    call("2", "shell", { command: ["echo", "it's"] }),
    item({ type: "custom_tool_call", call_id: "3", name: "apply_patch", input: "*** Begin Patch" }),
    call("4", "write_stdin", { session_id: 1 }),
    {
      type: "event_msg",
      payload: { type: "item_completed", item: { type: "UserMessage", content: [{ type: "text", text: "Go on" }] } },
    },
    call("5", "update_plan", {}),
    call("6", "send", {}, { namespace: "mcp__mail" }),
  ])
}

it("reads a Codex session with the hook's names for its tools", async () => {
  expect(await read(codexSession("cli"))).toEqual([
    "prompt Tidy up",
    'call 1 Bash {"command":"ls"} /p/src',
    "result 1 a.ts",
    String.raw`call 2 Bash {"command":"'echo' 'it'\\''s'"} /p/web`,
    'call 3 ApplyPatch {"patch":"*** Begin Patch"} /p/web',
    "prompt Go on",
    "call 5 TodoWrite {} /p/web",
    "call 6 mcp__mail__send {} /p/web",
  ])
})

it("takes no prompt of a Codex subagent for the user's", async () => {
  expect(await read(codexSession({ subagent: "review" }))).not.toContain("prompt Tidy up")
})

const text = asLines([{ role: "user", content: "josé" }])

it.each([
  ["UTF-8 with a BOM", Buffer.from(`\uFEFF${text}`), /^prompt josé$/],
  ["Windows-1252", Buffer.from(text, "latin1"), /input:1: it is not UTF-8 .*Windows-1252/],
  ["UTF-16", Buffer.from(`\uFEFF${text}`, "utf16le"), /input:1: it is not UTF-8 .*UTF-16/],
  ["UTF-16 with no BOM", Buffer.from(text, "utf16le").swap16(), /input:1: it is not UTF-8 .*UTF-16/],
])("reads or refuses %s", async (_, bytes, outcome) =>
  expect(await read(bytes)).toEqual([expect.stringMatching(outcome)]),
)
