import * as Schema from "effect/Schema"
import type { Call } from "../../../domain/agents/Event.ts"
import { fromElsewhere, fromUser } from "../../../domain/agents/Prompt.ts"
import { resourceServer } from "../../../domain/agents/ServerTools.ts"
import * as Agent from "./Agent.ts"
import { Common, fieldsOf, maybe, reader } from "./Agent.ts"

const Prompt = Schema.Struct({ ...Common.fields, prompt: Schema.String, agent_id: maybe(Schema.String) })

const Use = Schema.Struct({ ...Common.fields, ...Agent.ToolFields, tool_response: Agent.Output })

const RENAMED: ReadonlyMap<string, string> = new Map([
  ["update_plan", "TodoWrite"],
  ["request_user_input", "AskUserQuestion"],
  ["tool_search", "ToolSearch"],
  ["list_mcp_resources", "ListMcpResourcesTool"],
  ["list_mcp_resource_templates", "ListMcpResourcesTool"],
  ["read_mcp_resource", "ReadMcpResourceTool"],
  ...["spawn_agent", "resume_agent", "send_input", "send_message", "followup_task"].map((it) => [it, "Agent"] as const),
  ...["wait_agent", "list_agents", "list_agent_models"].map((it) => [it, "TaskOutput"] as const),
  ...["close_agent", "interrupt_agent"].map((it) => [it, "TaskStop"] as const),
])

/** A tool event's `cwd` is the `workdir` that the model chose. */
const callOf = ({ tool_name: tool, tool_input: input, tool_use_id: id, cwd }: typeof Use.Type): Call => {
  const { command = null, path = null } = fieldsOf(input)
  if (tool === "apply_patch") return { id, cwd, tool: "ApplyPatch", input: { patch: command } }
  if (tool === "view_image") return { id, cwd, tool: "Read", input: { file_path: path } }
  const renamed = RENAMED.get(tool) ?? tool
  return { id, cwd, tool: renamed, input, server: resourceServer(renamed, input) }
}

/** Its web search runs at the model's provider, where no hook sees it. */
const unseen = true

export const codex: Agent.Agent = {
  name: "codex",
  events: {
    SessionStart: reader(Common, ({ cwd }) => ({ kind: "start", started: cwd, unseen })),
    UserPromptSubmit: reader(Prompt, ({ prompt, agent_id, cwd }) =>
      agent_id === undefined
        ? { kind: "prompt", started: cwd, unseen, ...fromUser(prompt) }
        : { kind: "prompt", unseen, ...fromElsewhere(prompt) },
    ),
    // It has no `ask`, and runs a call that is answered with one.
    PreToolUse: reader(Use, (event) => ({ kind: "before", unseen, call: callOf(event), canAsk: () => false })),
    PostToolUse: reader(Use, (event) => ({
      kind: "after",
      unseen,
      call: callOf(event),
      ended: { kind: "returned", output: event.tool_response ?? "" },
    })),
    Stop: Agent.end,
    SessionEnd: Agent.end,
  },
  reply: Agent.permissionReply,
  notify: Agent.systemMessage,
  resultMarker: '_call_output"',
}
