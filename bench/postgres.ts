// Calls a second on one Postgres, from four processes and from one. Needs a build and LODESTAR_TEST_DATABASE_URL.
import { type ChildProcess, fork } from "node:child_process"
import { once } from "node:events"
import { Effect } from "effect"
import { query, scratchDatabase } from "effect-lodestar/probe"
import { compare, inTurns, scratchFolder } from "./support/measure.ts"

const TURN_MILLIS = 3000

const callsPerSecond = (callers: ReadonlyArray<ChildProcess>) => async (): Promise<number> => {
  for (const caller of callers) caller.send(TURN_MILLIS)
  const answers = await Promise.all(callers.map((caller) => once(caller, "message")))
  return answers.reduce((sum, [count]) => sum + Number(count), 0) / (TURN_MILLIS / 1000)
}

const measure = async (url: string): Promise<void> => {
  const env = { LODESTAR_HOME: scratchFolder(), LODESTAR_DATABASE_URL: url }
  const callers = [1, 2, 3, 4].map(() => fork("bench/support/caller.mjs", { env, execArgv: [] }))
  await inTurns(2, callsPerSecond(callers))

  const waiting =
    "SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database WHERE NOT granted AND datname = current_database() AND locktype = 'advisory'"
  const busy = callsPerSecond(callers)()
  const waits = await Effect.runPromise(Effect.replicateEffect(query(url, waiting), 50))
  await busy

  const [one = 0, four = 0] = await inTurns(5, callsPerSecond(callers.slice(0, 1)), callsPerSecond(callers))
  compare("Four processes on one Postgres, against one", four, one, "report it", "calls a second")
  console.log(`  writers seen waiting for a lock: ${waits.flat().length} in ${waits.length} looks`)
  for (const caller of callers) caller.disconnect()
  await Promise.all(callers.map((caller) => once(caller, "exit")))
}

await Effect.runPromise(Effect.scoped(Effect.flatMap(scratchDatabase, (url) => Effect.promise(() => measure(url)))))
