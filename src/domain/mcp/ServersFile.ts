import * as Either from "effect/Either"
import * as Schema from "effect/Schema"
import { type ParseError, parse as parseJsonc, printParseErrorCode } from "jsonc-parser"
import { describe } from "../shared/Schemas.ts"

/** VS Code allows numbers and null in `env`. */
const Values = Schema.Record({
  key: Schema.String,
  value: Schema.Union(Schema.String, Schema.Number, Schema.Boolean, Schema.Null),
})

/** One server, as the file has it. Keys that only some client reads are passed over. */
export const Written = Schema.Struct({
  type: Schema.optional(Schema.String),
  command: Schema.optional(Schema.NonEmptyString),
  args: Schema.optional(Schema.Array(Schema.Union(Schema.String, Schema.Number))),
  env: Schema.optional(Values),
  cwd: Schema.optional(Schema.String),
  url: Schema.optional(Schema.NonEmptyString),
  /** Gemini CLI's name for the URL of a Streamable HTTP server. */
  httpUrl: Schema.optional(Schema.NonEmptyString),
  headers: Schema.optional(Values),
  disabled: Schema.optional(Schema.Boolean),
})
export type Written = typeof Written.Type

const Servers = Schema.Record({ key: Schema.String, value: Written })
const File = Schema.Struct({ mcpServers: Schema.optional(Servers), servers: Schema.optional(Servers) })

export interface StdioEntry {
  readonly transport: "stdio"
  /** Undefined for a server that was named on the command line. */
  readonly name: string | undefined
  readonly command: string
  readonly args: ReadonlyArray<string>
  readonly env: Readonly<Record<string, string>>
  readonly cwd: string | undefined
}

export interface HttpEntry {
  readonly transport: "http"
  readonly name: string | undefined
  readonly url: string
  readonly headers: Readonly<Record<string, string>>
}

/** A server that is ready to connect to. It may hold credentials, so it is never printed or stored. */
export type Entry = StdioEntry | HttpEntry

export interface FileProblem {
  readonly line?: number
  readonly problem: string
}

/** The servers of an `mcpServers` file by name, with no variable expanded. */
export const parse = (content: string): Either.Either<Readonly<Record<string, Written>>, FileProblem> => {
  const text = content.replace(/^\uFEFF/, "")
  const errors: Array<ParseError> = []
  const value: unknown = parseJsonc(text, errors, { allowTrailingComma: true })
  const [error] = errors
  if (error !== undefined) {
    const line = text.slice(0, error.offset).split("\n").length
    return Either.left({ line, problem: `it is not JSON (${printParseErrorCode(error.error)})` })
  }
  return Schema.decodeUnknownEither(File)(value).pipe(
    Either.mapLeft((cause) => ({ problem: describe(cause) })),
    Either.flatMap(({ mcpServers, servers }) =>
      mcpServers === undefined && servers === undefined
        ? Either.left({ problem: 'it has neither "mcpServers" nor "servers"' })
        : Either.right({ ...servers, ...mcpServers }),
    ),
  )
}

export type Variables = Readonly<Record<string, string | undefined>>

const REFERENCE = /\$\{(?:env:)?([A-Za-z_]\w*|input:[^}]+)(?::-([^}]*))?\}/g

/** As in Claude Code, a reference to a variable that is unset and has no default stays as it is. */
const expand = (text: string, variables: Variables): string =>
  text.replace(REFERENCE, (whole, name: string, fallback?: string) => variables[name] ?? fallback ?? whole)

/** The variables that an entry needs, and that have neither a value nor a default. */
export const unsetIn = (written: Written, variables: Variables): Array<string> =>
  Array.from(JSON.stringify(written).matchAll(REFERENCE)).flatMap(([, name = "", fallback]) =>
    (variables[name] ?? fallback) === undefined ? [name] : [],
  )

/** Expands `${VAR}`, `${VAR:-default}` and VS Code's `${env:VAR}`. Fails with why the proxy cannot serve the entry. */
export const resolve = (
  name: string | undefined,
  written: Written,
  variables: Variables,
): Either.Either<Entry, string> => {
  const text = (value: string | number | boolean): string => expand(String(value), variables)
  const texts = (values: typeof Values.Type = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(values).flatMap(([key, value]) => (value === null ? [] : [[key, text(value)]])))
  const { command, args = [], cwd, type = "" } = written
  const url = written.httpUrl ?? written.url
  if (!/^(?:|stdio|local|http|streamable[-_]?http)$/i.test(type)) {
    return Either.left(`its type is "${type}", and only stdio and Streamable HTTP are served`)
  }
  if (unsetIn(written, variables).some((variable) => variable.startsWith("input:"))) {
    return Either.left("it uses an input that only VS Code can ask for; use an environment variable")
  }
  if (command !== undefined && url !== undefined) return Either.left('it has both a "command" and a "url"')
  if (command !== undefined) {
    const launch = { command: text(command), args: args.map(text), cwd: cwd === undefined ? cwd : text(cwd) }
    return Either.right({ transport: "stdio", name, ...launch, env: texts(written.env) })
  }
  if (url === undefined) return Either.left('it has neither a "command" nor a "url"')
  return /^https?:\/\//i.test(text(url)) && URL.canParse(text(url))
    ? Either.right({ transport: "http", name, url: text(url), headers: texts(written.headers) })
    : Either.left("its url is not an http or https URL")
}
