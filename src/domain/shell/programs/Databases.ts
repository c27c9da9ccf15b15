/** Database clients. A query that plainly only reads is asked about once for each database, and anything else always. */

import { each, type Program, type Table } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { isLiteral, list } from "../Word.ts"
import { checkArguments } from "./Outward.ts"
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
    const isLocal = host === "localhost" || host === "127.0.0.1"
    const target = ["database", ...databases, "at", `${isLocal ? "localhost" : host}:${port}`].join(" ")
    it.raise("outward", `would read from ${target}`, {
      permissions: [{ kind: "inspect", target }],
      named: [isLocal ? { kind: "port", value: port } : { kind: "host", value: host.toLowerCase() }],
    })
  }

export const DATABASES: Table = [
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
