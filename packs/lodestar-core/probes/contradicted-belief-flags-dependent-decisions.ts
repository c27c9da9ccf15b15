import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import { Session } from "effect-lodestar"
import { allBeliefs, events, Probe, payloads, plant } from "effect-lodestar/probe"
import { Revision } from "#internal/domain/memory/Decision"
import { Transition } from "#internal/domain/memory/Lifecycle"
import { Decisions } from "#internal/services/memory/Decisions"
import { Reflector } from "#internal/services/memory/Reflector"
import { contradict, decideOn, project } from "../../support/arbitration.ts"

const reflect = Effect.gen(function* () {
  return yield* (yield* Reflector).run(yield* project)
})
const revisions = payloads("revision.recorded", Revision)

const flagsOnce = Effect.gen(function* () {
  const wrong = yield* plant("The cache is cold.", { truth_status: "unverified" })
  const decision = yield* decideOn(yield* plant("The build is green."), wrong)
  yield* decideOn(yield* plant("The disk has room."))
  assert.deepEqual((yield* reflect)?.proposals, [{ kind: "no_op" }])

  yield* Session.named("later")(contradict(wrong))
  const pass = yield* reflect
  const recorded = yield* events()
  const idOf = (type: string, subject: unknown) => recorded.find((it) => it.type === type && it.subject === subject)?.id
  const [revision, ...others] = yield* revisions
  assert.deepEqual([revision?.target_id, others], [decision, []])
  assert.deepEqual(
    revision?.changes.map((change) => [change.old_value, change.new_value]),
    [["unverified", "contradicted"]],
  )
  assert.deepEqual(revision?.causes, [
    idOf("decision.made", decision),
    idOf("belief.transitioned", wrong.id),
    idOf("reflection.completed", pass?.pass_id),
  ])

  assert.equal(yield* reflect, undefined)
  assert.equal((yield* events()).length, recorded.length)

  const unused = yield* contradict(yield* plant("The port is free."))
  assert.deepEqual((yield* reflect)?.proposals, [{ kind: "no_op", belief: unused.id }])
})

const missesNothingConcurrent = Effect.gen(function* () {
  const before = (yield* revisions).length
  const mistake = (n: number) =>
    plant(`Claim ${n}.`).pipe(
      Effect.flatMap((belief) => Effect.zipLeft(decideOn(belief), contradict(belief))),
      Session.named(`writer ${n % 3}`),
    )
  const passes = Effect.repeatN(reflect, 5)
  const [decisions] = yield* Effect.all([Effect.forEach([0, 1, 2, 3, 4, 5], mistake), passes, passes], {
    concurrency: "unbounded",
  })
  yield* reflect
  const revised = (yield* revisions).slice(before).map((revision) => revision.target_id)
  assert.deepEqual(revised.sort(), decisions.sort())
})

const supersedesOnRequest = Effect.gen(function* () {
  const region = (object: string) =>
    plant(`The region is ${object}.`, { predicate: { subject: "deploy", relation: "region", object } })
  const older = yield* Effect.zipLeft(region("east"), reflect)
  const newer = yield* region("west")
  const stored = Effect.map(allBeliefs, (all) => all.find(({ id }) => id === older.id))
  const pass = yield* reflect
  assert.deepEqual(pass?.proposals, [{ kind: "belief_supersession", belief: older.id, successor: newer.id }])
  assert.equal((yield* stored)?.truth_status, "supported")

  yield* (yield* Reflector).accept(yield* project, pass.pass_id)
  const audit = (yield* payloads("belief.transitioned", Transition)).find(({ belief }) => belief === older.id)
  assert.deepEqual([audit?.to, audit?.by, audit?.superseded_by], ["superseded", "reflection", newer.id])
  assert.equal((yield* stored)?.superseded_by, newer.id)
})

export default Probe.make({
  name: "contradicted-belief-flags-dependent-decisions",
  run: Effect.all([flagsOnce, missesNothingConcurrent, supersedesOnRequest]),
  saboteurs: [
    Probe.saboteur("a decision is found only by its first belief", Decisions, (real) => ({
      dependingOn: (beliefs) =>
        Effect.map(real.dependingOn(beliefs), (all) =>
          all.filter(({ belief_dependencies: [first = ""] }) => beliefs.includes(first)),
        ),
    })),
    Probe.saboteur("supersessions apply themselves", Reflector, (real) => ({
      run: (project) =>
        Effect.tap(real.run(project), (pass) => pass && Effect.orDie(real.accept(project, pass.pass_id))),
    })),
  ],
})
