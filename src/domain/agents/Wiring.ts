export const AGENTS = ["claude-code", "gemini-cli", "codex"] as const
export type AgentName = (typeof AGENTS)[number]

/** How long an agent waits for the hook before it lets the call run. The hook's own deadline is shorter. */
export const TIMEOUT_SECONDS = 60

/** `gate` comes before a tool runs, and `end` closes a turn or a session. */
type Role = "gate" | "record" | "end"

interface Wiring {
  /** Settings files in the project, the one to write first. Each keeps its hooks under the key `hooks`. */
  readonly files: readonly [string, ...ReadonlyArray<string>]
  /** The same for all projects, from the user's home folder. */
  readonly userFile: string
  readonly events: Readonly<Record<string, Role>>
  readonly timeout: number
  /** More fields for the handler of the `gate` event. */
  readonly gate?: Readonly<Record<string, string>>
  /** What the user must still do before the agent runs the hook. */
  readonly remaining?: string
}

export const WIRING: Readonly<Record<AgentName, Wiring>> = {
  "claude-code": {
    files: [".claude/settings.local.json", ".claude/settings.json"],
    userFile: ".claude/settings.json",
    events: {
      SessionStart: "record",
      UserPromptSubmit: "record",
      PreToolUse: "gate",
      PostToolUse: "record",
      PostToolUseFailure: "record",
      Stop: "end",
      SessionEnd: "end",
    },
    timeout: TIMEOUT_SECONDS,
    gate: { onFailure: "block" },
  },
  "gemini-cli": {
    files: [".gemini/settings.json"],
    userFile: ".gemini/settings.json",
    events: {
      SessionStart: "record",
      BeforeAgent: "record",
      BeforeTool: "gate",
      AfterTool: "record",
      AfterAgent: "end",
    },
    timeout: TIMEOUT_SECONDS * 1000,
    remaining: "Trust this folder in Gemini CLI, which ignores the hooks of other folders.",
  },
  codex: {
    files: [".codex/hooks.json"],
    userFile: ".codex/hooks.json",
    events: {
      SessionStart: "record",
      UserPromptSubmit: "record",
      PreToolUse: "gate",
      PostToolUse: "record",
      Stop: "end",
    },
    timeout: TIMEOUT_SECONDS,
    remaining: "Trust this folder in Codex, and the hooks with /hooks. Until then it skips them without a word.",
  },
}

/**
 * Only exit 2 with a reason blocks a call, so the shell turns a missing or killed command into that.
 * At the end of a turn, exit 2 would send the model back to work.
 */
const ON_FAILURE: Readonly<Record<Role, string>> = {
  gate: ` || sh -c 'echo "Lodestar could not judge this call, so it is blocked." >&2; exit 2'`,
  record: "",
  end: " || exit 1",
}

const quoted = (word: string): string => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)

export interface Entry {
  readonly hooks: ReadonlyArray<{ readonly type: "command"; readonly command: string; readonly timeout: number }>
}

/**
 * For each event, the item to add to the list `hooks.EVENT`. It has no matcher, so it covers every tool.
 * `words` is the whole command, as in `["lodestar", "hook", "codex"]`.
 */
export const entries = (agent: AgentName, words: ReadonlyArray<string>): Record<string, Entry> => {
  const { events, timeout, gate } = WIRING[agent]
  const entry = (role: Role): Entry => ({
    hooks: [
      {
        type: "command",
        command: words.map(quoted).join(" ") + ON_FAILURE[role],
        timeout,
        ...(role === "gate" && gate),
      },
    ],
  })
  return Object.fromEntries(Object.entries(events).map(([event, role]) => [event, entry(role)]))
}

/** Whether a handler's command line runs Lodestar's hook for this agent, however it was installed. */
export const isOurs = (agent: AgentName, command: string): boolean =>
  new RegExp(`lodestar(?:\\.js)?['"]? hook ${agent}(?: |$)`).test(command)
