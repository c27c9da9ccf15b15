import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { passAuthor } from "../../domain/ledger/MaintenanceSessions.ts"
import type { Belief } from "../../domain/memory/Belief.ts"
import * as Capability from "../../domain/memory/Capability.ts"
import * as Evidence from "../../domain/memory/Evidence.ts"
import type { Why } from "../../domain/memory/Lifecycle.ts"
import { FirewallRefused, type Move } from "../../domain/memory/Lifecycle.ts"
import * as Reflection from "../../domain/memory/Reflection.ts"
import type { NotAuthorized, NotFound, StoreError } from "../../domain/shared/Errors.ts"
import { newId } from "../../domain/shared/Hash.ts"
import { byPrefix } from "../../domain/shared/Ids.ts"
import * as Time from "../../domain/shared/Time.ts"
import { Ledger } from "../ledger/Ledger.ts"
import { idRows, rows } from "../ledger/Rows.ts"
import { Store } from "../ledger/Store.ts"
import { Beliefs } from "./Beliefs.ts"
import { Decisions } from "./Decisions.ts"
import { MemoryFirewall } from "./MemoryFirewall.ts"
import * as ReflectionFindings from "./ReflectionFindings.ts"

type Refused = FirewallRefused | NotAuthorized | NotFound | StoreError

/** Looks back over what a project has recorded since the last pass, for conclusions that no longer stand. */
export class Reflector extends Context.Tag("effect-lodestar/Reflector")<
  Reflector,
  {
    /** What a pass would find. It writes nothing, and gives nothing if nothing is new. */
    readonly preview: (project: string) => Effect.Effect<Reflection.Findings | undefined, StoreError>
    /** Records the pass and revises the flagged decisions, all or nothing. It changes no belief. */
    readonly run: (
      project: string,
      by?: Reflection.Pass["triggered_by"],
    ) => Effect.Effect<Reflection.Pass | undefined, StoreError>
    /** Carries out the supersessions that a recorded pass proposed and that still stand. Gives the retired beliefs. */
    readonly accept: (project: string, pass: string) => Effect.Effect<ReadonlyArray<Belief>, Refused>
    /** Moves a belief with reflection's authority, which never reaches normal retrieval or supports a document. */
    readonly apply: (project: string, belief: string, move: Move & Why) => Effect.Effect<Belief, Refused>
  }
>() {}

const cursorRows = rows(Schema.Struct({ session: Schema.String, seq: Schema.Int }))

const make = Effect.gen(function* () {
  const beliefs = yield* Beliefs
  const decisions = yield* Decisions
  const findAfter = yield* ReflectionFindings.make
  const firewall = yield* MemoryFirewall
  const ledger = yield* Ledger
  const { sql, read, write } = yield* Store

  const positions = (project: string) =>
    read(cursorRows(sql`SELECT session, seq FROM reflection_cursors WHERE project = ${project}`)).pipe(
      Effect.map((found) => new Map(found.map(({ session, seq }) => [session, seq] as const))),
    )

  const record = Effect.fnUntraced(function* (project: string, pass: Reflection.Pass) {
    const author = passAuthor("reflection", project)
    const event = yield* ledger.append(author, { type: "reflection.completed", subject: pass.pass_id, payload: pass })
    for (const { decision, belief, from, causes } of pass.proposals.filter(
      (proposal) => proposal.kind === "decision_dependency_flagged",
    )) {
      yield* decisions.revise(author, {
        target_type: "decision",
        target_id: decision,
        changes: [{ field: `belief_dependencies.${belief}.truth_status`, old_value: from, new_value: "contradicted" }],
        triggered_by: "reflection",
        rationale: `It rests on belief ${belief}, which has been contradicted.`,
        causes: [...causes, event.id],
      })
    }
    for (const { session, to_seq } of pass.cursor) {
      yield* sql`
        INSERT INTO reflection_cursors (project, session, seq) VALUES (${project}, ${session}, ${to_seq})
        ON CONFLICT (project, session) DO UPDATE SET seq = excluded.seq`
    }
  })

  // The reading takes no lock, so that it stalls no agent. If another pass got in first, this one starts over.
  const run: Reflector["Type"]["run"] = Effect.fnUntraced(function* (project, triggered_by = "programmatic") {
    while (true) {
      const started_at = yield* Time.now
      const reached = yield* positions(project)
      const findings = yield* findAfter(project, reached)
      if (findings === undefined) return undefined
      const pass = { pass_id: yield* newId, triggered_by, ...findings, started_at, finished_at: yield* Time.now }
      const isFirst = Effect.map(positions(project), (now) =>
        [...now].every(([session, seq]) => reached.get(session) === seq),
      )
      if (Option.isSome(yield* write(Effect.whenEffect(record(project, pass), isFirst)))) return pass
    }
  })

  const accept = Effect.fnUntraced(function* (project: string, id: string) {
    const author = passAuthor("reflection", project)
    const passes = yield* idRows(
      sql`SELECT subject AS id FROM events WHERE session = ${author.id} AND type = 'reflection.completed' AND salt IS NOT NULL`,
    )
    const pass = yield* byPrefix("reflection pass in this project", id, passes)
    const [event] = yield* ledger.about(pass.id, ["reflection.completed"])
    const { proposals } = yield* Schema.decodeUnknown(Reflection.Pass)(event?.payload)
    const retired: Array<Belief> = []
    for (const { belief, successor } of proposals.filter((proposal) => proposal.kind === "belief_supersession")) {
      if (!(yield* beliefs.get([belief, successor])).every(Reflection.isStanding)) continue
      const move = { successor, reason: "a later supported belief disagrees with it", cause: event?.id }
      retired.push(yield* firewall.supersede(author, Capability.reflection, belief, move))
    }
    return retired
  })

  const apply = Effect.fnUntraced(function* (project: string, id: string, move: Move & Why) {
    const belief = yield* beliefs.find(project, id)
    if (move.to === "supported" && !Evidence.supportsItself(belief.evidence)) {
      const problem = "reflection adds no evidence, and what there is does not support it without a person"
      return yield* new FirewallRefused({ belief: belief.id, axis: move.axis, problem })
    }
    return yield* firewall.transition(passAuthor("reflection", project), Capability.reflection, belief.id, move)
  })

  return Reflector.of({
    preview: (project) => Effect.flatMap(positions(project), (reached) => findAfter(project, reached)),
    run,
    accept: (project, pass) => write(accept(project, pass)),
    apply: (project, belief, move) => write(apply(project, belief, move)),
  })
})

export const layer: Layer.Layer<Reflector, never, Beliefs | Decisions | Ledger | MemoryFirewall | Store> = Layer.effect(
  Reflector,
  make,
)
