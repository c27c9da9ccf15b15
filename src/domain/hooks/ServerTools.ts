import type { AgentName } from "./Wiring.ts"

export interface ServerTool {
  /** The server's name in the agent's settings, where the agent says it. */
  readonly server: string | undefined
}

const spelt = (agent: AgentName, name: string): string => name.replace(agent === "codex" ? /\W/g : /[^\w-]/g, "_")

/** What the policy calls an MCP tool that the hook governs. */
export const serverToolName = (agent: AgentName, server: string, tool: string): string =>
  `mcp__${spelt(agent, server)}__${spelt(agent, tool)}`

/** Going by its name alone, `mcp__files__x__y` may belong to `files__x`, so it does not count as of `files`. */
export const isOfServer = (agent: AgentName, tool: string, { server }: ServerTool, name: string): boolean => {
  if (server !== undefined) return server === name
  const prefix = serverToolName(agent, name, "")
  return tool.startsWith(prefix) && !/^_|__/.test(tool.slice(prefix.length))
}
