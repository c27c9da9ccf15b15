import * as DateTime from "effect/DateTime"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type Announcement, bestFits, type CallKey, comparableName } from "../../domain/mcp/Announcement.ts"
import { newId } from "../../domain/shared/Hash.ts"
import * as Json from "../../domain/shared/Json.ts"
import * as Time from "../../domain/shared/Time.ts"
import { Count, rows } from "../ledger/Rows.ts"
import { Secrets } from "../ledger/Secrets.ts"
import { Store } from "../ledger/Store.ts"

/** A call that the user declined never comes, and one that they have yet to answer may come days later. */
const KEPT = "7 days"

const Text = Schema.String
const MaybeText = Schema.NullOr(Text)

const announcementRows = rows(
  Schema.Struct({
    id: Text,
    session: Text,
    actor: Text,
    call_id: MaybeText,
    server: MaybeText,
    tool: Text,
    digest: Text,
    proxy: MaybeText,
    action: MaybeText,
    claimed: Count,
  }),
)

/** The calls that hooks have seen and left to a proxy. `agent` names a process, as `AgentProcess.agentOf` does. */
export const make = Effect.gen(function* () {
  const { sql, read, ...store } = yield* Store
  const secrets = yield* Secrets

  const write = <A, E>(effect: Effect.Effect<A, E>) => store.write(effect, { lock: "announced_calls" })
  const of = (agent: string) =>
    Effect.map(
      read(
        announcementRows(sql`SELECT * FROM announced_calls WHERE agent = ${agent} ORDER BY action IS NULL, at DESC`),
      ),
      (found) => found.map((row): Announcement => ({ ...row, claimed: row.claimed > 0 })),
    )

  return {
    keyOf: (id: string | undefined, tool: string, input: Json.Json): CallKey => ({
      call_id: id === undefined ? null : secrets.digest(id),
      tool: comparableName(tool),
      digest: secrets.digest(Json.canonical(input)),
    }),
    add: Effect.fnUntraced(function* (agent: string, call: Omit<Announcement, "id" | "claimed">) {
      // If an id comes again, the user may have declined the earlier call, so only the latest question counts.
      yield* sql`UPDATE announced_calls SET action = NULL
        WHERE agent = ${agent} AND session = ${call.session} AND call_id = ${call.call_id}`
      const row = { ...call, agent, id: yield* newId, claimed: 0, at: yield* Time.now }
      yield* sql`INSERT INTO announced_calls ${sql.insert(row)}`
    }, write),
    /** Gives `ambiguous` if conversations that share one process have announced calls that cannot be told apart. */
    claim: Effect.fnUntraced(function* (agent: string, call: CallKey) {
      const [best, ...others] = bestFits(yield* of(agent), call)
      if (best === undefined) return undefined
      if (others.some(({ session }) => session !== best.session)) return "ambiguous" as const
      yield* write(sql`UPDATE announced_calls SET claimed = 1 WHERE agent = ${agent} AND id = ${best.id}`)
      return best
    }),
    /** Removes the announcement of a call that has ended, and says whether a proxy had claimed it. */
    close: Effect.fnUntraced(function* (agent: string, session: string, { call_id, tool, digest }: CallKey) {
      const fits = (yield* of(agent)).filter(
        (it) => it.session === session && it.call_id === call_id && it.tool === tool && it.digest === digest,
      )
      const ended = fits.find(({ claimed }) => claimed) ?? fits[0]
      if (ended !== undefined) yield* sql`DELETE FROM announced_calls WHERE agent = ${agent} AND id = ${ended.id}`
      return ended?.claimed === true
    }, write),
    /** Between turns. A call with no id that is still open was declined, and must not be taken for a later one. */
    expire: Effect.fnUntraced(function* (session: string) {
      const oldest = DateTime.formatIso(DateTime.subtractDuration(yield* DateTime.now, KEPT))
      yield* sql`DELETE FROM announced_calls WHERE (session = ${session} AND call_id IS NULL) OR at < ${oldest}`
    }, write),
  }
})
