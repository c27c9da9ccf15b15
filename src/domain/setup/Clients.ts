import { type AgentName, WIRING } from "../agents/Wiring.ts"
import type { JsonPath } from "../shared/Json.ts"

/** A program that starts MCP servers for an agent. A file named `~/...` is the user's own, and is only ever read. */
export interface Client {
  readonly label: string
  /** Set if Lodestar has a hook for it. */
  readonly agent?: AgentName
  /** Any of these in a project shows that it is used there. */
  readonly marks: ReadonlyArray<string>
  readonly serversFile: string
  readonly serversKey: string
  readonly userServersFile?: string
  /** How its settings may name the project's folder. */
  readonly projectFolder?: string
  /** A setting, and the value of it that keeps all hooks from running. */
  readonly hooksOff?: readonly [JsonPath, boolean]
}

// biome-ignore lint/suspicious/noTemplateCurlyInString: the editor fills it in
const WORKSPACE_FOLDER = "${workspaceFolder}"

export const CLIENTS: ReadonlyArray<Client> = [
  {
    label: "Claude Code",
    agent: "claude-code",
    marks: [".mcp.json", ".claude", "CLAUDE.md"],
    serversFile: ".mcp.json",
    serversKey: "mcpServers",
    userServersFile: "~/.claude.json",
    hooksOff: [["disableAllHooks"], true],
  },
  {
    label: "Gemini CLI",
    agent: "gemini-cli",
    marks: [".gemini", "GEMINI.md"],
    serversFile: ".gemini/settings.json",
    serversKey: "mcpServers",
    userServersFile: "~/.gemini/settings.json",
    hooksOff: [["hooksConfig", "enabled"], false],
  },
  {
    label: "Codex",
    agent: "codex",
    marks: [".codex"],
    serversFile: ".codex/config.toml",
    serversKey: "mcp_servers",
    userServersFile: "~/.codex/config.toml",
    hooksOff: [["features", "hooks"], false],
  },
  {
    label: "Cursor",
    marks: [".cursor"],
    serversFile: ".cursor/mcp.json",
    serversKey: "mcpServers",
    userServersFile: "~/.cursor/mcp.json",
    projectFolder: WORKSPACE_FOLDER,
  },
  {
    label: "VS Code",
    marks: [".vscode/mcp.json"],
    serversFile: ".vscode/mcp.json",
    serversKey: "servers",
    projectFolder: WORKSPACE_FOLDER,
  },
]

export const hookFilesOf = (agent: AgentName): Array<string> => [...WIRING[agent].files, `~/${WIRING[agent].userFile}`]

/** The project's first, as they override the user's. */
export const filesOf = ({ agent, serversFile, userServersFile }: Client): Array<string> => [
  ...new Set([
    serversFile,
    ...(agent === undefined ? [] : hookFilesOf(agent)),
    ...(userServersFile === undefined ? [] : [userServersFile]),
  ]),
]
