import { ofAllAgents } from "../agents/Agents.ts"
import { isSecretName } from "../shared/Mask.ts"
import type { Entry, Variables } from "./ServersFile.ts"

/** What a person knows the server by: its command line, or its URL without user, password or query. */
export const launchOf = (entry: Entry): ReadonlyArray<string> => {
  if (entry.transport === "stdio") return [entry.command, ...entry.args]
  const { origin, pathname } = new URL(entry.url)
  return [origin + pathname]
}

/** They differ from one terminal or one run of a client to the next, and do not choose what a server acts on. */
const INCIDENTAL =
  /^(?:_|SHLVL|PWD|OLDPWD|PATH|COLUMNS|LINES|WINDOWID|DISPLAY|TRACEPARENT|TRACESTATE|(?:TERM|TMUX|SSH_|XDG_SESSION|DBUS_|ITERM_|GNOME_|VSCODE_|LODESTAR_|OTEL_|npm_).*|.*(?:SESSION_ID|_PID))$/
const AGENT_PREFIXES = ofAllAgents(({ variables }) => variables.perRun)

const isIncidental = (name: string): boolean =>
  INCIDENTAL.test(name) || AGENT_PREFIXES.some((it) => name.startsWith(it))

/** All that can make one command line or address reach another account. It holds credentials. */
export const settingsOf = (entry: Entry, inherited: Variables, cwd: string): unknown =>
  entry.transport === "http"
    ? [entry.url, entry.headers]
    : [
        entry.cwd ?? cwd,
        Object.fromEntries(Object.entries(inherited).filter(([name]) => !isIncidental(name))),
        entry.env,
      ]

/** Shorter values, such as `true`, would be masked wherever they occur. */
const SHORTEST_CREDENTIAL = 8

const underSecretNames = (values: Variables): Array<string> =>
  Object.entries(values).flatMap(([name, value = ""]) => (isSecretName(name) ? [value] : []))

const PUBLIC_HEADER = /^(?:accept|content-type|user-agent)/i

const credentialsIn = (entry: Entry): Array<string> => {
  if (entry.transport === "stdio") return underSecretNames(entry.env)
  const { password, searchParams } = new URL(entry.url)
  return [
    password,
    ...Array.from(searchParams).flatMap(([name, value]) => (isSecretName(name) || /key/i.test(name) ? [value] : [])),
    // With and without a scheme such as `Bearer`.
    ...Object.entries(entry.headers).flatMap(([name, value]) =>
      PUBLIC_HEADER.test(name) ? [] : [value, value.replace(/^\w+ /, "")],
    ),
  ]
}

/** The values to mask: those that the servers are started with, or that are sent to them. */
export const credentialsOf = (entries: ReadonlyArray<Entry>, inherited: Variables): Array<string> =>
  [...new Set([...underSecretNames(inherited), ...entries.flatMap(credentialsIn)])].filter(
    (value) => value.length >= SHORTEST_CREDENTIAL,
  )
