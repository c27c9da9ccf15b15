import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Override, Session } from "effect-lodestar"
import { events, failsWith, layerRig, Rig } from "effect-lodestar/probe"
import * as Capability from "#internal/domain/memory/Capability"
import { Decisions } from "#internal/services/memory/Decisions"
import { MemoryFirewall } from "#internal/services/memory/MemoryFirewall"
import { Reflector } from "#internal/services/memory/Reflector"
import { contradict, decideOn, project } from "../../packs/support/arbitration.ts"
import { plant } from "../../packs/support/beliefs.ts"
import { stores } from "../support/postgres.ts"

const reflect = Effect.flatMap(Effect.all([Reflector, project]), ([reflector, name]) => reflector.run(name))
const region = (object, more = {}) =>
  plant(`The region is ${object}.`, { predicate: { subject: "deploy", relation: "region", object }, ...more })
const mistake = Effect.flatMap(plant("The cache\u001b[2J is cold."), (it) =>
  Effect.zipLeft(decideOn(it), contradict(it)),
)
const move = Effect.fnUntraced(function* ({ id }, axis, to) {
  yield* (yield* MemoryFirewall).transition(yield* Session.Session, Capability.probe, id, { axis, to, reason: "test" })
})

for (const { name, skip, world, scratch } of stores) {
  const test = (title, body) => it.live(title, () => Effect.provide(Effect.gen(body), world()))
  const shared = (title, body) =>
    it.scopedLive(title, () =>
      Effect.gen(function* () {
        const rig = yield* Rig
        const { store, env } = yield* scratch
        const open = (options = {}) => Effect.provide(rig.layer({ store, ...options }))
        yield* Effect.gen(() => body(open, (...args) => rig.lodestar(["reflect", ...args], { env })))
      }).pipe(Effect.provide(layerRig())),
    )

  describe.skipIf(skip)(`${name}: reflection`, () => {
    shared("flags a decision once, though two passes read it at the same time", function* (open) {
      const decision = yield* open()(mistake)
      const [bothRead, readers] = [yield* Effect.makeLatch(), []]
      const meeting = Override.make(Decisions, (real) => ({
        dependingOn: (ids) =>
          Effect.tap(real.dependingOn(ids), () => (readers.push(1) < 2 ? bothRead.await : bothRead.open)),
      }))
      const passes = yield* Effect.replicateEffect(open({ overrides: [meeting] })(reflect), 2, { concurrency: 2 })
      expect(passes.filter(Boolean)).toHaveLength(1)
      expect((yield* open()(events("revision.recorded"))).map(({ subject }) => subject)).toEqual([decision])
    })

    shared("loses nothing when a pass fails halfway", function* (open) {
      yield* open()(mistake)
      const broken = Override.make(Decisions, () => ({ revise: () => Effect.fail("disk full") }))
      yield* Effect.flip(open({ overrides: [broken] })(reflect))
      expect(yield* open()(events("reflection.completed"))).toEqual([])
      expect((yield* open()(reflect)).proposals[0].kind).toBe("decision_dependency_flagged")
    })

    test("flags nothing for a belief that has been restored", function* () {
      const belief = yield* plant("So.")
      yield* Effect.all([decideOn(belief), contradict(belief), move(belief, "truth_status", "supported")])
      expect((yield* reflect).proposals).toEqual([{ kind: "no_op", belief: belief.id }])
    })

    test("proposes no supersession across agreement, secrecy, doubt or quarantine", function* () {
      yield* Effect.all([region("east"), region("east"), region("west", { sensitivity: "secret" })])
      yield* region("south", { truth_status: "unverified" })
      yield* move(yield* region("north"), "security_status", "quarantined")
      expect((yield* reflect).proposals).toEqual([{ kind: "no_op" }])
    })

    test("retires nothing in favour of a belief that has fallen since, or for another project", function* () {
      const [, newer] = yield* Effect.all([region("east"), Effect.delay(region("west"), "2 millis")])
      const { pass_id, proposals } = yield* reflect
      expect(proposals).toMatchObject([{ successor: newer.id }])
      yield* move(newer, "security_status", "quarantined")
      yield* failsWith("NotFound", (yield* Reflector).accept("other", pass_id))
      expect(yield* (yield* Reflector).accept(yield* project, pass_id)).toEqual([])
    })

    shared("is run by the command", function* (open, command) {
      const [decision, older] = yield* open()(
        Effect.all([mistake, region("east"), Effect.delay(region("west"), "2 millis")]),
      )
      expect(JSON.parse((yield* command("--dry-run", "--json")).stdout).proposals).toHaveLength(2)
      const { stdout } = yield* command()
      expect(stdout).toContain(`Decision ${decision}`)
      expect(stdout).toContain('"The cache\\u{1b}[2J is cold.", which was supported')
      expect((yield* command()).stdout).toContain("Nothing has been recorded since")
      const accepted = yield* command(...stdout.match(/--accept \w{6}/)[0].split(" "), "--json")
      expect(JSON.parse(accepted.stdout).superseded).toMatchObject([{ id: older.id }])
    })
  })
}
