import { statSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { audit } from "./audit.ts"
import { kinds } from "./sites.ts"
import { dice, effectsAt, PATIENCE, POLICY, report, SEED, sized, startAgent } from "./support.ts"

const AGENTS = 8
const CALLS = sized(200, 10_000)
const RACES = Array.from({ length: sized(2, 20) }, (_, race) => `race-${race}`)

const standing_grants = RACES.map((token) => ({ tool: "post", where: { token }, max_uses: 1, expires: "2999-01-01" }))

/** Three keep to one shared session, three to their own, and two go back and forth. */
const sessionsOf = (agent) => [["shared"], [`own-${agent}`], ["shared", `own-${agent}`]][agent % 3]

const crowd = async (site) => {
  const random = dice(SEED)
  const agents = await Promise.all(Array.from({ length: AGENTS }, () => startAgent(site)))
  const all = (command) => Promise.all(agents.map((agent, index) => agent.ask(...command(index))))
  expect(await all(() => ["open"])).toEqual(agents.map(() => ({})))

  const began = performance.now()
  const rushes = await all((agent) => ["rush", agent, sessionsOf(agent), CALLS])
  const seconds = (performance.now() - began) / 1000
  expect(rushes.filter(({ value }) => value === undefined)).toEqual([])
  const millis = rushes.flatMap(({ value }) => value).sort((left, right) => left - right)
  expect(effectsAt(site)).toHaveLength(millis.length)
  const log = statSync(join(site.home, "lodestar.db-wal"), { throwIfNoEntry: false })
  const wal_mib = log && Math.round(log.size / 2 ** 20)
  expect(wal_mib ?? 0).toBeLessThan(64)

  for (const token of RACES) {
    const send = ["call", "send", token, { session: "shared", wait: random.pick([0, 150]) }]
    const { request } = await agents[0].ask("call", "send", token, { session: "shared" })
    const granter = random.below(AGENTS)
    // The grant comes before the race, or in the middle of it.
    const answers = random.chance(0.5)
      ? [await agents[granter].ask("grant", request)]
      : await all((agent) => (agent === granter ? ["grant", request] : send))
    answers.push(...(await all(() => send)))
    answers.push(...(await all((agent) => ["call", "post", token, { session: `own-${agent}` }])))
    expect(answers.filter(({ error = "ApprovalRequired" }) => error !== "ApprovalRequired")).toEqual([])
    const ran = effectsAt(site).filter((effect) => effect.token === token)
    expect(ran.map(({ tool }) => tool)).toEqual(["send", "post"])
  }

  await all(() => ["close"])
  const found = await audit(site)
  expect(found).toMatchObject({ intents: millis.length + 2 * RACES.length, unknown: 0 })
  return {
    calls: millis.length,
    events: found.events,
    wal_mib,
    grants_raced: 2 * RACES.length,
    calls_a_second: Math.round(millis.length / seconds),
    shares_percent: rushes.map(({ value }) => Number(((100 * value.length) / millis.length).toFixed(1))),
    median_ms: Math.round(millis[millis.length >> 1]),
    p99_ms: Math.round(millis[Math.floor(millis.length * 0.99)]),
    worst_ms: Math.round(millis.at(-1)),
  }
}

for (const { name, skip, within } of kinds) {
  describe.skipIf(skip)(name, () => {
    it("eight processes leave no gap or duplicate, and spend each grant once", { timeout: PATIENCE }, async () => {
      const figures = await within(crowd, { policy: { ...POLICY, standing_grants } })
      report(`crowd, ${name}`, figures)
      // A short run is over before the shares can even out.
      expect(Math.min(...figures.shares_percent)).toBeGreaterThan(sized(0, 100 / AGENTS / 5))
    })
  })
}
