// Run with `npx jiti bench/memory.ts` after a build. It measures SQLite, or Postgres with LODESTAR_TEST_DATABASE_URL.
import assert from "node:assert/strict"
import * as NodeRuntime from "@effect/platform-node/NodeRuntime"
import * as Arr from "effect/Array"
import * as Config from "effect/Config"
import * as Console from "effect/Console"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { Kernel, Ledger, type Lodestar, Session, Tool } from "effect-lodestar"
import { layerRig, Rig, scratchDatabase, storeAt, TEST_DATABASE } from "effect-lodestar/probe"
import * as Rules from "#internal/domain/memory/Rules"
import { newId, sha256 } from "#internal/domain/shared/Hash"
import * as Time from "#internal/domain/shared/Time"
import { Count, rows } from "#internal/services/ledger/Rows"
import { Store } from "#internal/services/ledger/Store"
import { Beliefs } from "#internal/services/memory/Beliefs"
import { MemoryFirewall } from "#internal/services/memory/MemoryFirewall"
import { candidate } from "../packs/support/beliefs.ts"

type Database = "SQLite" | "Postgres"
type Stack = Context.Context<Lodestar.Services>

const MATCHES = 50
const ROUNDS = 300
const LONG_SESSION = 5000

const scratch = Effect.fnUntraced(function* (database: Database) {
  const rig = Context.get(yield* Layer.build(layerRig()), Rig)
  return yield* Layer.build(rig.layer(database === "SQLite" ? {} : { store: storeAt(yield* scratchDatabase) }))
})

/** Words from a vocabulary of 4,096, the same for the same seed. */
const prose = (seed: string, words: number): string =>
  Arr.makeBy(words, (index) => `w${sha256(`${seed} ${index}`).slice(0, 3)}`).join(" ")

/** Median milliseconds on each stack. They take turns, so that other load on the machine falls on both alike. */
const race = Effect.fnUntraced(function* <E>(
  stacks: ReadonlyArray<Stack>,
  work: (round: number) => Effect.Effect<unknown, E, Lodestar.Services>,
) {
  const rounds = yield* Effect.forEach(Arr.range(1, ROUNDS), (round) =>
    Effect.forEach(stacks, (stack) => Effect.timed(Effect.provide(work(round), stack))),
  )
  return stacks.map((_, side) => {
    const times = rounds.map((round) => Duration.toMillis(round[side]?.[0] ?? 0)).sort((a, b) => a - b)
    return times[ROUNDS / 2] ?? 0
  })
})

const report = Effect.fnUntraced(function* (
  what: string,
  [small = 0, large = 0]: ReadonlyArray<number>,
  limit: number,
) {
  const ratio = large / small
  yield* Console.log(
    `  ${what}: ${small.toFixed(2)} and ${large.toFixed(2)}, ratio ${ratio.toFixed(2)} (at most ${limit})`,
  )
  return ratio <= limit
})

/** Every belief is retrievable, so all of them are in the index. */
const stock = Effect.fnUntraced(function* (size: number) {
  const [author, beliefs, store, at] = yield* Effect.all([Session.Session, Beliefs, Store, Time.now])
  const insert = Effect.fnUntraced(function* (index: number) {
    const statement = `${prose(`${index}`, 12)}${index % (size / MATCHES) === 0 ? " needle" : ""}`
    const claim = candidate(statement, "direct_observation", { truth_status: "supported", retrieval_status: "normal" })
    const belief = yield* Rules.adopt(claim, "probe", { id: yield* newId, at, author })
    yield* beliefs.insert(belief)
    yield* (yield* Ledger.Ledger).append(author, { type: "belief.adopted", subject: belief.id, payload: belief })
  })
  for (const batch of Arr.chunksOf(Arr.range(1, size), 1000)) {
    yield* Effect.delay(store.write(Effect.forEach(batch, insert)), "5 millis")
  }
})

const recall = Effect.fnUntraced(function* (database: Database) {
  const stacks = yield* Effect.forEach([10_000, 100_000], (size) =>
    Effect.tap(scratch(database), (stack) => Effect.provide(stock(size), stack)),
  )
  const topTen = Effect.gen(function* () {
    const { accepted } = yield* (yield* MemoryFirewall).retrieve((yield* Session.Session).project, "needle", 10)
    assert.equal(accepted.length, 10)
  })
  return yield* report("ms for the top 10, of 10,000 and of 100,000 beliefs", yield* race(stacks, () => topTen), 3)
}, Effect.scoped)

/** Each call returns 200 words that are new to the store. */
const reader = Tool.make({
  name: "read_file",
  level: "L0",
  input: Schema.Struct({ path: Schema.String }),
  output: Schema.String,
  run: ({ path }) => Effect.sync(() => prose(path, 200)),
})

const storedBytes = Effect.gen(function* () {
  const { sql, read } = yield* Store
  const size = sql.onDialectOrElse({
    pg: () => sql`SELECT pg_database_size(current_database()) AS bytes`,
    orElse: () => sql`SELECT (page_count - freelist_count) * page_size AS bytes
      FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()`,
  })
  return (yield* read(size.pipe(rows(Schema.Struct({ bytes: Count })))))[0]?.bytes ?? 0
})

const calls = Effect.fnUntraced(function* (database: Database) {
  const read = (name: string) => (index: number) => Kernel.call(reader, { path: `${name}/${index}.md` })
  const stacks = yield* Effect.forEach([100, LONG_SESSION], (length) =>
    Effect.tap(scratch(database), (stack) =>
      Effect.provide(Effect.forEach(Arr.range(1, length), read("earlier")), stack),
    ),
  )
  const sizes = Effect.forEach(stacks, (stack) => Effect.provide(storedBytes, stack))
  const before = yield* sizes
  const times = yield* race(stacks, read("measured"))
  const kibibytes = Arr.zipWith(yield* sizes, before, (after, start) => (after - start) / ROUNDS / 1024)
  return [
    yield* report("ms a call, after 100 and after 5,000 calls", times, 1.5),
    yield* report("KiB stored a call, after 100 and after 5,000 calls", kibibytes, 1.5),
  ]
}, Effect.scoped)

Effect.gen(function* () {
  const database = (yield* Effect.isSuccess(Config.nonEmptyString(TEST_DATABASE))) ? "Postgres" : "SQLite"
  yield* Console.log(database)
  const held = [yield* recall(database), ...(yield* calls(database))]
  assert.ok(held.every(Boolean), "a ratio is over its limit")
}).pipe(NodeRuntime.runMain)
