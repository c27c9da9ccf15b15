import { createInterface } from "node:readline"
import { describe, expect, it } from "vitest"
import { audit, lodestarAt } from "./audit.ts"
import { kinds } from "./sites.ts"
import { count, dice, effectsAt, PATIENCE, report, SEED, sized, startAgent } from "./support.ts"

/** What the agent must say before the kill is set off, and within how many milliseconds it then comes. */
const AIMS = {
  migration: { after: "opening", within: 40 },
  start: { after: "opening", within: 15 },
  calls: { after: "granting", within: 90 },
  checkpoint: { after: "signing", within: 60 },
  tool: { after: "stalled", within: 3 },
}

/** The lives of the agents on one store. */
const LIVES = sized(
  ["migration", "checkpoint", "calls", "tool", "start", "calls"],
  ["migration", "migration", "checkpoint", "calls", "tool", "calls", "start", "checkpoint", "calls", "calls"],
)

const liveAndDie = async (site, life, retries, random) => {
  const { after, within } = AIMS[LIVES[life]]
  const agent = await startAgent(site)
  const said = []
  createInterface({ input: agent.child.stdout }).on("line", (line) => {
    if (line.startsWith(after) && !said.some((it) => it.startsWith(after))) setTimeout(agent.kill, random.below(within))
    said.push(line)
  })
  const stalls = after === "stalled" ? random.pick(["write", "send"]) : null
  expect(await agent.ask("live", life, retries, stalls)).toBe("the agent has died")
  expect(await agent.closed).toEqual([null, "SIGKILL"])
  return {
    phase: said.findLast((line) => !/^granting|^stalled/.test(line)),
    granted: said.flatMap((line) => /^granting (.*)/.exec(line)?.[1] ?? []),
  }
}

const killOnOneStore = async (site, seed, figures, checksCommand) => {
  const random = dice(seed)
  let [retries, found] = [[], {}]
  for (const life of LIVES.keys()) {
    const { phase, granted } = await liveAndDie(site, life, retries, random)
    const ran = effectsAt(site).map(({ token }) => token)
    count(figures, "retries_of_calls_that_ran", retries.filter((token) => ran.includes(token)).length)
    retries = [...retries, ...granted].slice(-3)
    found = await audit(site)
    count(figures, "kills")
    count(figures, `while_${phase === "opened" ? "opening" : phase}`)
  }
  for (const [name, value] of Object.entries(found)) count(figures, name, value)
  expect(found.unknown_that_ran).toBeGreaterThan(0)
  if (!checksCommand) return
  expect(lodestarAt(site, "log", "verify")).toContain("The log verifies")
  expect(JSON.parse(lodestarAt(site, "log", "sessions", "--json"))).toMatchObject([{ outcome_unknown: found.unknown }])
  expect(lodestarAt(site, "report")).toMatch(new RegExp(`Outcome unknown.*\\b${found.unknown}\\b`))
}

for (const { name, skip, within } of kinds) {
  describe.skipIf(skip)(name, () => {
    it("kill -9 loses no intent, repeats no effect, and leaves a log that verifies", {
      timeout: PATIENCE,
    }, async () => {
      const stores = sized(1, name === "SQLite" ? 50 : 6)
      const figures = {}
      const lane = async (first) => {
        for (let store = first; store < stores; store += 2) {
          await within((site) => killOnOneStore(site, `${SEED} ${store}`, figures, store === 0))
        }
      }
      await Promise.all([lane(0), lane(1)])
      report(`kill, ${name}`, figures)
    })
  })
}
