import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Session } from "effect-lodestar"
import * as Warrant from "#internal/domain/memory/Warrant"
import { Decisions } from "#internal/services/Decisions"
import { MemoryFirewall } from "#internal/services/MemoryFirewall"
import { plant } from "../packs/support/beliefs.ts"
import { world } from "./support/world.ts"

it.live("a decision shows its beliefs as they stand now", () =>
  Effect.gen(function* () {
    const [session, firewall, decisions] = yield* Effect.all([Session.Session, MemoryFirewall, Decisions])
    const { id } = yield* plant("Releases are cut from main")
    expect((yield* firewall.retrieve(session.project, "release", 10)).accepted).toHaveLength(1)
    const made = yield* decisions.make(session, { question: "From where?", choice: "main", belief_dependencies: [id] })
    yield* firewall.transition(session, Warrant.sentinel, id, { axis: "truth_status", to: "contradicted", reason: "x" })
    expect((yield* decisions.load(made.id)).beliefs).toMatchObject([{ truth_status: "contradicted" }])
    expect(yield* decisions.dependingOn([id])).toEqual([made])
    expect(yield* decisions.carriers([made.id])).toEqual([])
  }).pipe(Effect.provide(world())),
)
