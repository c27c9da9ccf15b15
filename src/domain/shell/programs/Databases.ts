/** Database clients. A query that plainly only reads is asked about once for each database, and anything else always. */

import { each, type Invocation, type Program, type Table } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { isLiteral, isUnknown, list } from "../Word.ts"
import { checkArguments } from "./Outward.ts"
import { sameProgramAgain } from "./Unknown.ts"
import { asksForHelp } from "./Usage.ts"

/** Each field but the last two lists options. With any other option, the client is not taken to only read. */
interface Client {
  readonly query: string
  readonly database: string
  readonly host: string
  readonly port: string
  readonly valued: string
  readonly flags: string
  readonly usualPort: string
  readonly variables: RegExp
}

/** The words that may come before a bracket. Any other is a function that may write, such as `setval`. */
const PURE =
  list(`select from where and or not in exists as on using join over filter any all by then else when union count sum avg
  min max coalesce nullif length lower upper left right round abs cast now date date_trunc extract substring concat distinct
  array_agg string_agg row_number version current_database pg_size_pretty pg_total_relation_size pg_database_size`)
const MAY_WRITE_OR_SHOW_SECRETS =
  /\b(?:into|insert|update|delete|merge|analy[sz]e|lock|pg_authid|pg_shadow|pg_user_mappings?|authentication_string)\b|passw|secret|token|[\\`$#]|--|\/\*|"\s*\(/i

/** A screen and not a parser: it does not tell text in quotes from code, so it refuses some harmless queries. */
const onlyReads = (sql: string): boolean =>
  /^\\(?:d[a-zA-Z]{0,2}|l)\+?(?: [\w.*"]+)?$/.test(sql.trim()) ||
  (!MAY_WRITE_OR_SHOW_SECRETS.test(sql) &&
    sql.split(";").every((statement) => /^\s*(?:$|(?:select|show|explain|describe|with)\s)/i.test(statement)) &&
    [...sql.matchAll(/([^\s(),=<>+*/|-]+)\s*\(/g)].every(([, name = ""]) => PURE.includes(name.toLowerCase())))

const askToRead = (it: Invocation, database: string, host: string, port: string): void => {
  const isLocal = host === "localhost" || host === "127.0.0.1"
  const target = `${database} at ${isLocal ? "localhost" : host}:${port}`
  it.raise("outward", `would read from ${target}`, {
    permissions: [{ kind: "inspect", target }],
    named: [isLocal ? { kind: "port", value: port } : { kind: "host", value: host.toLowerCase() }],
  })
}

const client =
  (usage: Client): Program =>
  (it) => {
    if (asksForHelp(it)) return
    const valued = [usage.query, usage.database, usage.host, usage.port, usage.valued].join(" ")
    const { operands, names, exactValues } = parse(it.args, valued)
    const queries = exactValues(usage.query)
    const [host = "localhost", port = usage.usualPort] = [
      exactValues(usage.host).at(-1),
      exactValues(usage.port).at(-1),
    ]
    const databases = [...exactValues(usage.database), ...operands]
    const isRead =
      queries.length > 0 &&
      queries.every(onlyReads) &&
      names.every((name) => list(`${valued} ${usage.flags}`).includes(name)) &&
      it.args.every(isLiteral) &&
      // A database's name can also be a connection string, which chooses the server.
      [host, port, ...databases].every((word) => /^[\w.-]+$/.test(word)) &&
      it.variableSet(usage.variables) === undefined
    if (!isRead) {
      it.raise("outward", "may change a database")
      return checkArguments(it)
    }
    askToRead(it, ["database", ...databases].join(" "), host, port)
  }

const SQLITE_FLAGS = /^--?(?:header|noheader|column|csv|json|line|list|box|table|markdown|readonly|batch|bail)$/
const SQLITE_LISTING = /^\.(?:tables|schema|indexes|databases|headers?|mode)(?: [\w%]+)?$/

const SQLITE_USES_FILES = /^\s*(?:\.|--?[a-z])|\b(?:attach|(?:read|write)file|load_extension|edit|vacuum\s+into)\b/im

/** Reading a SQLite file is like reading any file. A yes to other queries covers only those that can be seen. */
const sqlite: Program = (it) => {
  if (asksForHelp(it)) return
  const [file = "-", ...given] = it.args.filter((word) => !SQLITE_FLAGS.test(word))
  const queries = given.length > 0 ? given : [it.stdin]
  const isRead = (sql: string): boolean => SQLITE_LISTING.test(sql) || (isLiteral(sql) && onlyReads(sql))
  if (/^[\w./][^:]*$/.test(file) && queries.every(isRead)) return it.touch("use", [file])
  const isSeen = !queries.some((sql) => isUnknown(sql) || (SQLITE_USES_FILES.test(sql) && !SQLITE_LISTING.test(sql)))
  it.raise("outward", "may change a database", isSeen ? sameProgramAgain(it) : undefined)
  checkArguments(it)
}

const REDIS_READS =
  /^(?:ping|info|dbsize|keys|scan|exists|type|p?ttl|m?get|hget(?:all)?|hkeys|[lhx]len|[lzx]range|smembers|[sz]card)$/i

const redis: Program = (it) => {
  if (asksForHelp(it)) return
  const { operands, names, exactValues } = parse(it.args, "-h -p -n", true)
  const [host = "localhost", port = "6379"] = [exactValues("-h").at(-1), exactValues("-p").at(-1)]
  const isRead =
    REDIS_READS.test(operands[0] ?? "") &&
    names.every((name) => list("-h -p -n --raw").includes(name)) &&
    it.args.every((word) => isLiteral(word) && !/passw|secret|token/i.test(word))
  if (isRead) return askToRead(it, "Redis", host, port)
  it.raise("outward", "may change a database")
  checkArguments(it)
}

export const DATABASES: Table = [
  ["sqlite3", sqlite],
  ["redis-cli", redis],
  ...each(
    "psql",
    client({
      query: "-c --command",
      database: "-d --dbname",
      host: "-h --host",
      port: "-p --port",
      valued: "-U --username -F",
      flags: "-t -A -x -q -X -w --csv --tuples-only --no-align --expanded --no-psqlrc",
      usualPort: "5432",
      variables: /^(?:PG(?!PASSWORD$|USER$)|PSQL)/,
    }),
  ),
  ...each(
    "mysql mariadb",
    client({
      query: "-e --execute",
      database: "-D --database",
      host: "-h --host",
      port: "-P --port",
      valued: "-u --user",
      flags: "-N -B -s -t -E --batch --silent --table --skip-column-names",
      usualPort: "3306",
      variables: /^(?:MYSQL|MARIADB)_(?!PWD$)/,
    }),
  ),
]
