import type { AgentName } from "../agents/Agents.ts"
import { serverToolName } from "../agents/ServerTools.ts"
import * as Contract from "../kernel/Contract.ts"
import type { Shape } from "../policy/Shape.ts"
import { count, printable, shorten, wordsOf } from "../shared/Text.ts"
import { unsigned } from "./Journal.ts"

export interface ListedTool {
  readonly name: string
  readonly parameters?: ReadonlyArray<string> | undefined
  readonly shapes?: { readonly input: Shape; readonly output: Shape } | undefined
  /** As its annotations have it. */
  readonly contract: Contract.Contract
}

export interface Listing {
  readonly server: string
  /** What governs it: the proxy, or this agent's hook. */
  readonly by: "proxy" | AgentName
  readonly tools: ReadonlyArray<ListedTool>
}

export const HEAD = `# What agents may do in this project. After an edit, run: lodestar policy sign

# Work inside the project runs. Pushing, publishing, the network and secrets are held for you.
extends: coding

# Sites, addresses, commands and folders that an agent may use unasked, and rules of your own:
# trusted_targets: [docs.example.com, "*@example.com"]
# trusted_commands: ["npm ci", "go mod tidy"]
# trusted_paths: ["/tmp/**"]
# rules:
#   - { where: { "*": { path: "deploy/**" } }, then: deny, because: production is off limits }
`

const TOOLS = `
# These grades rest on what each server says of its own tools. Raise any that you doubt.
# L0 and L1 read. L3 writes locally. L4 is held for you, and L5 is denied.
tools:
`

/**
 * A server chooses its tools' names, and a name in a policy is a pattern that any tool may fit. So one that could reach
 * further gets no line: `*`, `resources/read`, an agent's own `WebFetch`, or a hook's name for another server's tool.
 */
const nameIn = ({ by, server }: Listing, { name }: ListedTool): string | undefined => {
  if (!/^[a-z\d][\w.-]{0,127}$/i.test(name)) return undefined
  if (by === "proxy") return /^(?:[A-Z]|mcp__)/.test(name) ? undefined : name
  return name.includes("__") ? undefined : serverToolName(by, server, name)
}

const READING = ["get", "list", "read", "search", "find", "describe", "show", "view"]

const lineFor = (name: string, tool: ListedTool, { level, reversibility }: Contract.Contract): string => {
  const key = /^(?:\d|(?:true|false|null)$)/i.test(name) ? JSON.stringify(name) : name
  const more = reversibility === Contract.complete(level).reversibility ? "" : `, reversibility: ${reversibility}`
  const soundsHarmless = level === "L4" && READING.includes(wordsOf(tool.name)[0] ?? "")
  return `  ${key}: { level: ${level}${more} }${soundsHarmless ? " # if it only reads, make it L1" : ""}`
}

/** A line for each tool that has no grade yet. A name that two servers use gets the stricter grade. */
export const gradeLines = (listings: ReadonlyArray<Listing>, isGraded: (name: string) => boolean): Array<string> => {
  const strictest = new Map<string, Contract.Contract>()
  for (const [name, { contract }] of listings.flatMap(named)) {
    strictest.set(name, Contract.tighten(contract, strictest.get(name)))
  }
  const done = new Set<string>()
  return listings.flatMap((listing) => {
    const lines = named(listing).flatMap(([name, tool]) => {
      if (done.has(name) || isGraded(name)) return []
      done.add(name)
      return [lineFor(name, tool, strictest.get(name) ?? tool.contract)]
    })
    const odd = listing.tools.length - named(listing).length
    const remark = odd === 0 ? "" : ` (and ${count(odd, "tool")} whose name could fit others, left ungraded)`
    return lines.length === 0 ? [] : [`  # ${shorten(printable(listing.server), 80)}${remark}`, ...lines]
  })
}

/** Each tool with its name in the policy. */
export const named = (listing: Listing): Array<readonly [string, ListedTool]> =>
  listing.tools.flatMap((tool) => {
    const name = nameIn(listing, tool)
    return name === undefined ? [] : [[name, tool] as const]
  })

/** A new policy or, given an `earlier` one of these that nobody has edited, that with more grades. */
export const draft = (lines: ReadonlyArray<string>, earlier = HEAD): string => {
  if (lines.length === 0) return earlier
  const text = unsigned(earlier).replaceAll("\r\n", "\n")
  return `${text}${text.includes(TOOLS) ? "" : TOOLS}${lines.join("\n")}\n`
}
