import * as DateTime from "effect/DateTime"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { comparableName, ProxyTerms } from "../../domain/mcp/Announcement.ts"
import * as Time from "../../domain/shared/Time.ts"
import { rows } from "../ledger/Rows.ts"
import { Store } from "../ledger/Store.ts"
import { isRunning } from "./AgentProcess.ts"

/** A proxy that is killed leaves its row behind. */
const KEPT = "30 days"

const proxyRows = rows(
  Schema.Struct({
    id: Schema.String,
    pid: Schema.Int,
    server: Schema.NullOr(Schema.String),
    terms: Schema.parseJson(ProxyTerms),
  }),
)

/** The proxies that each agent process has started, and the terms under which they judge their tools. */
export const make = Effect.map(Store, ({ sql, read, ...store }) => {
  const write = <A, E>(effect: Effect.Effect<A, E>) => store.write(effect, { lock: "running_proxies" })

  return {
    publish: Effect.fnUntraced(function* (agent: string, id: string, terms: ProxyTerms) {
      const oldest = DateTime.formatIso(DateTime.subtractDuration(yield* DateTime.now, KEPT))
      const row = { agent, id, pid: process.pid, terms: JSON.stringify(terms), at: yield* Time.now }
      yield* sql`INSERT INTO running_proxies ${sql.insert(row)}
        ON CONFLICT (agent, id) DO UPDATE SET terms = excluded.terms, at = excluded.at`
      yield* sql`DELETE FROM running_proxies WHERE at < ${oldest}`
    }, write),
    /** A proxy is not told what the agent calls its server, and learns it from the first call that it claims. */
    name: (agent: string, id: string, server: string) =>
      write(sql`UPDATE running_proxies SET server = ${server} WHERE agent = ${agent} AND id = ${id}`),
    remove: (agent: string, id: string) =>
      write(sql`DELETE FROM running_proxies WHERE agent = ${agent} AND id = ${id}`),
    /** The proxy that a call will reach. Gives nothing if there is none, or if it could be one of several. */
    find: Effect.fnUntraced(function* (agent: string, server: string, tool: string) {
      const fitting = yield* read(
        proxyRows(sql`SELECT id, pid, server, terms FROM running_proxies
          WHERE agent = ${agent} AND (server IS NULL OR server = ${server})`),
      )
      const running = yield* Effect.filter(fitting, ({ pid }) => isRunning(pid))
      const named = running.filter((it) => it.server !== null)
      const found = (named.length > 0 ? named : running).flatMap(({ id, terms }) =>
        terms.tools
          .filter(({ offeredAs }) => comparableName(offeredAs) === tool)
          .map((it) => ({ id, terms, tool: it })),
      )
      return found.length === 1 ? found[0] : undefined
    }),
  }
})
