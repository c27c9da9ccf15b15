// What the proxy adds to a small call, and whether that grows. After a build:
// npx jiti bench/proxy.ts [CALLS] [--baseline=FOLDER]
import { join, resolve } from "node:path"
import { BASELINE, BIN, binOf, compare, inTurns, median, sizeArgument } from "./support/measure.ts"
import { connect, root } from "./support/proxied.ts"

const CALLS = sizeArgument(20_000)
const WINDOW = CALLS / 20

const proxy = (home: string) => connect([BIN, "proxy", "--"], home)

const againstBaseline = async (baseline: string, kind: "read" | "write") => {
  const arms = [
    await connect([]),
    await connect([binOf(baseline), "proxy", "--"], `old-${kind}`),
    await proxy(`new-${kind}`),
  ]
  const busy = arms.map((): Array<number> => [])
  const calls = arms.map((arm, index) => async () => {
    const start = arm.mainThreadMillis()
    const elapsed = await arm[kind]()
    busy[index]?.push(arm.mainThreadMillis() - start)
    return elapsed
  })
  await inTurns(WINDOW, ...arms.map((arm) => arm[kind]))
  const warm = arms.map((arm) => arm.cpuMillis())
  const [direct = 0, before = 0, after = 0] = await inTurns(2 * WINDOW, ...calls)
  compare(`Time added to a small ${kind}, against the baseline`, after - direct, before - direct, "at most 0.5")
  const [, oldBusy = 0, newBusy = 0] = busy.map(median)
  compare("  CPU while the agent waits", newBusy, oldBusy, "at most 0.5")
  const [, oldCpu = 0, newCpu = 0] = arms.map((arm, index) => (arm.cpuMillis() - (warm[index] ?? 0)) / (2 * WINDOW))
  compare("  CPU in all, with the work that is done after the answer", newCpu, oldCpu, "none")
  await Promise.all(arms.map((arm) => arm.close()))
}

if (BASELINE !== undefined) {
  await againstBaseline(BASELINE, "read")
  await againstBaseline(BASELINE, "write")
  process.exit()
}

for (const [kind, target] of [
  ["read", "at most 2"],
  ["write", "at most 2.5"],
] as const) {
  const relay = await connect([resolve("bench/support/relay.mjs"), join(root, "relay.log")])
  const governed = await proxy(kind)
  const [plain = 0, ours = 0] = await inTurns(2 * WINDOW, relay[kind], governed[kind])
  compare(`A small ${kind}, against a relay that syncs one append`, ours, plain, target)
  console.log(`  stored: ${Math.round(await governed.bytesPerCall())} bytes a call (target: at most 4096)`)
  await relay.close()
}

const [young, old] = [await proxy("young"), await proxy("old")]
await inTurns(WINDOW, young.read)
await inTurns(CALLS - WINDOW, old.read)
const [early = 0, late = 0] = await inTurns(WINDOW, young.read, old.read)
compare(`Calls ${CALLS - WINDOW} to ${CALLS}, against ${WINDOW} to ${2 * WINDOW}`, late, early, "at most 1.2")
console.log(`  peak resident: ${Math.round(old.peakMegabytes())} MB (target: under 200)`)
await Promise.all([young.close(), old.close()])
