import { AGENTS, type AgentName, DESCRIPTORS } from "../agents/Agents.ts"
import type { ServerSettings } from "../agents/Descriptor.ts"

/** A program that starts MCP servers for an agent. A file named `~/...` is the user's own, and is only ever read. */
export interface Client {
  readonly label: string
  /** Set if Lodestar has a hook for it. */
  readonly agent?: AgentName
  /** Any of these in a project shows that it is used there. */
  readonly marks: ReadonlyArray<string>
  readonly servers: ServerSettings
  /** How its settings may name the project's folder. */
  readonly projectFolder?: string
}

// biome-ignore lint/suspicious/noTemplateCurlyInString: the editor fills it in
const WORKSPACE_FOLDER = "${workspaceFolder}"

export const CLIENTS: ReadonlyArray<Client> = [
  ...AGENTS.map((agent): Client => {
    const { label, marks, servers } = DESCRIPTORS[agent]
    return { label, agent, marks, servers }
  }),
  {
    label: "Cursor",
    marks: [".cursor"],
    servers: { file: ".cursor/mcp.json", key: "mcpServers", userFile: ".cursor/mcp.json" },
    projectFolder: WORKSPACE_FOLDER,
  },
  {
    label: "VS Code",
    marks: [".vscode/mcp.json"],
    servers: { file: ".vscode/mcp.json", key: "servers" },
    projectFolder: WORKSPACE_FOLDER,
  },
]

export const hookFilesOf = (agent: AgentName): Array<string> => {
  const { files, userFile } = DESCRIPTORS[agent].hooks
  return [...files, `~/${userFile}`]
}

export const userServersFileOf = ({ servers }: Client): string | undefined =>
  servers.userFile && `~/${servers.userFile}`

/** The project's first, as they override the user's. */
export const filesOf = (client: Client): Array<string> =>
  [
    ...new Set([client.servers.file, ...(client.agent ? hookFilesOf(client.agent) : []), userServersFileOf(client)]),
  ].filter((name) => name !== undefined)
