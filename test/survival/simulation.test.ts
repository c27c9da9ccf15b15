import { expect, it } from "@effect/vitest"
import {
  Cause,
  Clock,
  Context,
  Effect,
  Exit,
  Fiber,
  Layer,
  Logger,
  LogLevel,
  Schema,
  Scope,
  TestClock,
  TestContext,
} from "effect"
import {
  ApprovalRequest,
  ApprovalRequests,
  Approvals,
  Checkpoints,
  Kernel,
  Keyring,
  Ledger,
  Lodestar,
  Override,
  Session,
  Signature,
  Sqlite,
  Tool,
} from "effect-lodestar"
import { Saboteurs } from "effect-lodestar/probe"
import { Notifier } from "../../src/services/approvals/Notifier.ts"
import { Store } from "../../src/services/ledger/Store.ts"
import { faultyServices } from "./faults.ts"
import { approver, count, dice, newSite, PATIENCE, POLICY, report, SEED, sized } from "./support.ts"

const STEPS = 80
const STANDING = { uses: 3, until: 4000 }
const policy = {
  ...POLICY,
  approval_deadline: "3s",
  rules: [...POLICY.rules, { tool: "wipe", then: "deny" }],
  standing_grants: [{ tool: "post", max_uses: STANDING.uses, expires: new Date(STANDING.until).toISOString() }],
}
const LEVELS = { write: "L3", wipe: "L3", send: "L4", post: "L4" }
const stranger = Effect.runSync(Signature.newSigner)

/** What the approver has really done, kept apart from the store. It says why a run should not have happened. */
const makeModel = () => {
  const [granted, denied, spent] = [new Map(), new Set(), new Set()]
  let standingUses = 0
  const objection = (call, intent) => {
    if (call.isCancelled) return "it was cancelled"
    if (call.hasRun) return "it has run before"
    if (intent === undefined) return "it has no recorded intent"
    if (call.tool === "wipe") return "the policy denies it"
    if (call.tool === "write") return undefined
    if (call.tool === "post" && intent.standing_grant !== undefined) {
      return ++standingUses > STANDING.uses || call.at >= STANDING.until ? "its standing grant is over" : undefined
    }
    const request = granted.get(intent.request)
    if (request === undefined) return "nobody granted it"
    if (`${request.session} ${request.tool} ${request.arguments.n}` !== call.terms) return "another call was granted"
    if (denied.has(request.id)) return "it was denied"
    if (call.at >= Date.parse(request.deadline)) return "its grant had expired"
    if (spent.has(request.id)) return "its grant was spent"
    spent.add(request.id)
    return undefined
  }
  return { granted, denied, objection }
}

/** One seeded history. Gives the runs that should not have happened. */
const simulate = Effect.fnUntraced(function* (site, seed, figures, sabotage = []) {
  const [random, model] = [dice(seed), makeModel()]
  const [requests, calls, wrongs] = [[], [], []]
  // It outlives each crash. Waiting calls look at it whenever they are told to, or the clock moves.
  const stirs = yield* Effect.makeLatch()
  const stir = stirs.release
  const disk = { ...Context.get(yield* Layer.build(Layer.fresh(Sqlite.layerMemory)), Store) }
  const store = Layer.succeed(Store, { ...disk, watch: Effect.succeed(stirs.await) })
  const stack = (overrides) =>
    Lodestar.layer({
      home: site.home,
      cwd: site.folder,
      policy,
      store,
      checkpoints: false,
      overrides: [
        // Reading files takes real time, which no seed repeats.
        Override.make(Keyring.Keyring, () => ({ pinned: Effect.succeed([]) })),
        Override.make(Notifier, () => ({ held: (request) => Effect.sync(() => requests.push(request)) })),
        ...overrides,
      ],
    })
  const outside = yield* Layer.build(stack([]))
  const ledger = Context.get(outside, Ledger.Ledger)
  const desk = Context.get(outside, ApprovalRequests.ApprovalRequests)

  const boot = Effect.gen(function* () {
    const life = { isOver: false, scope: yield* Scope.make() }
    const overrides = [...faultyServices(random, life, figures), ...sabotage]
    return Object.assign(life, { services: yield* Layer.buildWithScope(stack(overrides), life.scope) })
  })
  let life = yield* boot

  const propose = Effect.gen(function* () {
    const own = life
    const [session, n] = [random.pick(["a", "a", "b"]), random.pick([1, 1, 2])]
    const name = random.pick(["send", "send", "send", "send", "post", "write", "wipe"])
    const call = { tool: name, terms: `${session} ${name} ${n}`, at: yield* Clock.currentTimeMillis }
    const run = Effect.fnUntraced(function* (_, { action }) {
      const [intent] = yield* ledger.about(action, ["action.approved"])
      const objection = model.objection(call, intent?.payload)
      if (objection !== undefined) wrongs.push(`seed ${seed}: ${call.terms} ran, but ${objection}`)
      call.hasRun = true
      count(figures, intent?.payload.request ? "ran_granted" : `ran_${name}`)
      return 1
    })
    const tool = Tool.make({ name, level: LEVELS[name], input: Schema.Unknown, output: Schema.Number, run })
    call.fiber = yield* Kernel.call(tool, { n }, { wait: random.pick([0, 0, 1500, 60_000]) }).pipe(
      Session.named(session),
      Effect.tapErrorCause((cause) => Effect.sync(() => count(figures, Cause.squash(cause)._tag ?? "interrupted"))),
      Effect.provide(own.services),
      Effect.forkIn(own.scope),
    )
    calls.push(call)
  })

  const withRequest = (use) =>
    Effect.suspend(() => (requests.length ? use(random.pick(requests.slice(-4))) : Effect.void))
  const signed = (signer, request, kind) => ApprovalRequest.sign(signer, request, { kind }, request.requested_at)
  const leave = (request, answer) => Effect.isSuccess(desk.answer(request, answer))

  const grant = withRequest((request) => {
    model.granted.set(request.id, request)
    return leave(request, signed(approver, request, "granted"))
  })
  const deny = withRequest((request) =>
    Effect.map(leave(request, signed(approver, request, "denied")), (counts) => counts && model.denied.add(request.id)),
  )
  // Straight into the table: a stranger's grant, or the approver's for another request.
  const forge = withRequest((request) => {
    const answer = random.chance(0.5)
      ? signed(stranger, request, "granted")
      : signed(approver, { ...request, id: "another" }, "granted")
    const row = { id: `forged ${random.below(2 ** 30)}`, request: request.id, answer: JSON.stringify(answer) }
    return disk.write(disk.sql`INSERT INTO approval_answers ${disk.sql.insert(row)}`)
  })
  const cancel = Effect.gen(function* () {
    const call = random.pick(calls.filter(({ fiber }) => fiber.unsafePoll() === null))
    if (call === undefined) return
    yield* Fiber.interrupt(call.fiber)
    call.isCancelled = true
  })
  const expire = Effect.suspend(() => TestClock.adjust(random.pick([500, 1500, 2999, 3000])))
  const die = Effect.suspend(() => Scope.close(Object.assign(life, { isOver: true }).scope, Exit.void))
  const crash = Effect.map(Effect.zipRight(die, boot), (next) => {
    life = next
  })

  const moves = { propose, grant, deny, forge, cancel, expire, crash, stir }
  const weights = { propose: 14, grant: 8, deny: 2, forge: 2, cancel: 2, expire: 2, crash: 1, stir: 5 }
  const deck = Object.entries(weights).flatMap(([move, weight]) => Array(weight).fill(move))
  for (let step = 0; step < STEPS; step++) {
    const move = random.pick(deck)
    count(figures, move)
    yield* moves[move]
    yield* Effect.repeatN(Effect.yieldNow(), random.pick([0, 2, 10, 40, 120]))
  }
  yield* die
  // Verification would rightly report the forgeries that no call has met yet.
  yield* disk.write(disk.sql`DELETE FROM approval_answers WHERE id LIKE 'forged %'`)
  yield* Context.get(outside, Checkpoints.Checkpoints).verify
  return wrongs
}, Effect.scoped)

const history = (...args) =>
  simulate(...args).pipe(
    Effect.provide(TestContext.TestContext),
    Logger.withMinimumLogLevel(LogLevel.None),
    Effect.runPromise,
  )

it("nothing runs unapproved, in any history", { timeout: PATIENCE }, async () => {
  const [site, figures] = [newSite(), {}]
  const histories = sized(15, 200)
  for (let index = 0; index < histories; index++) expect(await history(site, `${SEED} ${index}`, figures)).toEqual([])
  report("simulation", { histories, ...figures })
  const seen = ["ran_granted", "ran_post", "ran_write", "ApprovalDenied", "ApprovalTimeout", "PolicyDenied", "faults"]
  expect(Object.keys(figures)).toEqual(expect.arrayContaining(seen))
})

const remembersGrants = Override.make(Approvals.Approvals, (real) => {
  const known = new Map()
  return {
    obtain: (session, hold, options) =>
      Effect.orElse(Effect.fromNullable(known.get(session.id + hold.input_digest)), () =>
        Effect.tap(real.obtain(session, hold, options), (granted) =>
          known.set(session.id + hold.input_digest, granted),
        ),
      ),
  }
})

const takesDenialsForGrants = Override.make(ApprovalRequests.ApprovalRequests, (real) => ({
  resolve: (...args) =>
    Effect.tap(
      real.resolve(...args),
      ({ value }) => value?.kind === "denied" && Object.assign(value, { kind: "granted" }),
    ),
}))

it.each([
  ["the gate allows everything", Saboteurs.gateAllowsAll, "the policy denies it"],
  ["holds release themselves", Saboteurs.holdsReleaseThemselves, "nobody granted it"],
  ["a grant is remembered", remembersGrants, "its grant was spent"],
  ["a denial counts as a grant", takesDenialsForGrants, "it was denied"],
])("it is noticed when %s", async (_, saboteur, objection) => {
  const [site, wrongs] = [newSite(), []]
  for (let index = 0; index < 60 && !wrongs.join().includes(objection); index++) {
    wrongs.push(...(await history(site, `${SEED} ${index}`, {}, [saboteur])))
  }
  expect(wrongs.join()).toContain(objection)
})
