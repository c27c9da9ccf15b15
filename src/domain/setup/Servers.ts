import * as Arr from "effect/Array"
import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { Written } from "../mcp/ServersFile.ts"
import { digest } from "../shared/Hash.ts"
import * as Json from "../shared/Json.ts"
import { describe } from "../shared/Schemas.ts"
import { type Client, filesOf, userServersFileOf } from "./Clients.ts"
import { at } from "./JsonText.ts"
import { type Invocation, invocationOf, valuesOf, type Words } from "./Launcher.ts"
import { filesNamed, itemsOf, membersOf, type ProjectSettings, type SettingsFile } from "./ProjectSettings.ts"

/** One entry in a client's list of MCP servers. */
export interface Server {
  readonly client: Client
  readonly file: SettingsFile
  readonly name: string
  readonly entry: Json.Json
  /** Set if the entry starts Lodestar's proxy. */
  readonly proxy: Invocation | undefined
  readonly isDisabled: boolean
}

export const wordsOf = (entry: Json.Json): Words =>
  [at(entry, ["command"]), ...itemsOf(at(entry, ["args"]))].map(String)

/** The proxy's own options, and the server's command. */
export const partsOf = ({ rest }: Invocation): readonly [options: Words, launch: Words] => {
  const [options, launch] = Arr.span(rest, (word) => word !== "--")
  return [options, launch.slice(1)]
}

export const isEnforced = ({ proxy }: Server): boolean =>
  proxy !== undefined && !partsOf(proxy)[0].includes("--observe-only")

const listed = (
  settings: ProjectSettings,
  client: Client,
  name: string | undefined,
  under: Json.JsonPath = [],
): Array<Server> => {
  const rejected = filesNamed(settings, filesOf(client)).flatMap(({ value }) => itemsOf(value.disabledMcpjsonServers))
  return filesNamed(settings, [name]).flatMap((file) =>
    membersOf(at(file.value, [...under, client.servers.key])).map(([name, entry]) => ({
      client,
      file,
      name,
      entry,
      proxy: invocationOf(wordsOf(entry), "proxy"),
      isDisabled: at(entry, ["disabled"]) === true || at(entry, ["enabled"]) === false || rejected.includes(name),
    })),
  )
}

export const projectServers = (settings: ProjectSettings, client: Client): Array<Server> =>
  listed(settings, client, client.servers.file)

/** Those that the client really starts. Of two with one name, the user's for this project wins, then the project's. */
export const effectiveServers = (settings: ProjectSettings, client: Client): Array<Server> =>
  Arr.dedupeWith(
    [
      ...listed(settings, client, userServersFileOf(client), ["projects", settings.root]),
      ...projectServers(settings, client),
      ...listed(settings, client, userServersFileOf(client)),
    ],
    (left, right) => left.name === right.name,
  )

export const headerVariables = (options: Words): Array<readonly [header: string, variable: string]> =>
  valuesOf(options, "--header").map((pair) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)])

const behindProxy = (entry: Json.JsonObject, proxy: Invocation): Json.Json => {
  const [options, [command, ...args]] = partsOf(proxy)
  const [url] = valuesOf(options, "--url")
  if (command !== undefined) return { ...entry, command, args }
  const headers = headerVariables(options).map(([header, variable]) => [header, at(entry, ["env", variable]) ?? ""])
  return url === undefined ? entry : { url, headers: Object.fromEntries(headers) }
}

/** The server itself, whether or not the proxy is before it. */
export const writtenOf = ({ client, entry, proxy }: Server): Either.Either<Written, string> => {
  const own = proxy !== undefined && Json.isObject(entry) ? behindProxy(entry, proxy) : entry
  // The values are left out of the message, as one may be a credential.
  return Either.mapLeft(
    Schema.decodeUnknownEither(Written)(client.servers.normalize?.(own) ?? own),
    (error) => `its entry is malformed (${describe(error).replace(/, actual .*/s, "")})`,
  )
}

/** What starting it does. Consent to start a server is consent to just this. */
export const launchOf = (server: Server): Json.JsonObject => {
  const {
    command,
    args = [],
    env = {},
    cwd,
    url,
    httpUrl = url,
    headers = {},
  } = Either.getOrElse(writtenOf(server), (): Written => ({}))
  return {
    ...(command !== undefined && { command: [command, ...args] }),
    ...(httpUrl !== undefined && { url: httpUrl }),
    ...(cwd !== undefined && { cwd }),
    ...(Object.keys(env).length > 0 && { env }),
    ...(Object.keys(headers).length > 0 && { headers }),
  }
}

export const idOf = (server: Server): string => digest(launchOf(server))

/** Those of the project that could be started to list their tools. */
export const startable = (settings: ProjectSettings): Array<Server> =>
  settings.clients
    .flatMap((client) => projectServers(settings, client))
    .filter((server) => {
      const { command, url } = launchOf(server)
      const isLodestarAlone = invocationOf(itemsOf(command).map(String), "proxy") !== undefined
      return !server.isDisabled && (command ?? url) !== undefined && !isLodestarAlone
    })
