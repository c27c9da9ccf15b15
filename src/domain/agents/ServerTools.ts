import * as Json from "../shared/Json.ts"
import { type AgentName, DESCRIPTORS } from "./Agents.ts"
import type { Call } from "./Event.ts"

const spelt = (agent: AgentName, name: string): string => name.replace(DESCRIPTORS[agent].replacedInToolNames, "_")

/** What the policy calls an MCP tool that the hook governs. */
export const serverToolName = (agent: AgentName, server: string, tool: string): string =>
  `mcp__${spelt(agent, server)}__${spelt(agent, tool)}`

const RESOURCE_TOOLS = ["ListMcpResourcesTool", "ReadMcpResourceTool", "ReadMcpResourceDirTool"]

/** For an agent whose resource tools go to the server that an argument names. */
export const resourceServer = (tool: string, input: Json.Json): string | undefined =>
  RESOURCE_TOOLS.includes(tool) && Json.isObject(input) && typeof input.server === "string" ? input.server : undefined

/** Going by its name alone, `mcp__files__x__y` may belong to `files__x`, so it does not count as of `files`. */
export const isOfServer = (agent: AgentName, { tool, server }: Call, name: string): boolean => {
  if (server !== undefined) return server === name
  const prefix = serverToolName(agent, name, "")
  return tool.startsWith(prefix) && !/^_|__/.test(tool.slice(prefix.length))
}

/** A call as its MCP server will see it. */
export interface ServerRequest {
  /** The call's id, if the agent passes it on. */
  readonly id: string | undefined
  /** The start of the names of all that server's tools. */
  readonly server: string | null
  readonly name: string
  readonly input: Json.Json
}

/** For a call that `isOfServer` accepts. A mere listing gives nothing. */
export const serverRequestOf = ({ id, tool, input, server }: Call): ServerRequest | undefined => {
  if (tool === "ReadMcpResourceTool" && Json.isObject(input)) {
    return { id: undefined, server: null, name: "resources/read", input: input.uri ?? null }
  }
  if (!tool.startsWith("mcp__")) return undefined
  const start = server === undefined ? tool.lastIndexOf("__") + "__".length : `mcp__${server}__`.length
  return { id, server: tool.slice(0, start), name: tool.slice(start), input }
}
