import { execFileSync } from "node:child_process"
import { existsSync, rmSync } from "node:fs"
import { join, resolve } from "node:path"
import { Array as Arr, Effect, Layer } from "effect"
import { Checkpoints, Ledger, Lodestar, Sqlite } from "effect-lodestar"
import { events, storeAt } from "effect-lodestar/probe"
import { expect } from "vitest"
import * as Views from "../../src/layers/Views.ts"
import { Store } from "../../src/services/ledger/Store.ts"
import { Stories } from "../../src/services/story/Stories.ts"
import { effectsAt } from "./support.ts"

/** Runs a program where the site's agents run. */
export const runAt = (site, ...command) => {
  const [program, ...words] = [...(site.prefix ?? []), ...command]
  const env = {
    PATH: process.env.PATH,
    LODESTAR_HOME: site.home,
    LODESTAR_DATABASE_URL: site.url ?? "",
    LODESTAR_RESIDENT: "off",
  }
  return execFileSync(program, words, { cwd: site.folder, env, encoding: "utf8", stdio: "pipe" })
}

export const lodestarAt = (site, ...words) => runAt(site, process.execPath, resolve("dist/bin/lodestar.js"), ...words)

const repeated = (values) => Object.values(Arr.groupBy(values, String)).filter((same) => same.length > 1)

const inspect = Effect.fnUntraced(function* (effects) {
  // A dead client's last commit may still be on its way.
  yield* (yield* Store).write(Effect.void)
  const verified = yield* (yield* Checkpoints.Checkpoints).verify
  const all = yield* events()
  const about = (...types) => new Map(all.filter((it) => types.includes(it.type)).map((it) => [it.subject, it]))
  const [intents, grants, completed] = ["action.approved", "approval.granted", "action.completed"].map((it) =>
    about(it),
  )
  const done = new Set(effects.map(({ action }) => action))

  const isGranted = ({ action }) => {
    const { request, standing_grant } = intents.get(action).payload
    return standing_grant !== undefined || grants.get(request)?.payload.action === action
  }
  const binding = effects.filter(({ tool }) => tool !== "read")
  expect({
    "effects with no intent": binding.filter(({ action }) => !intents.has(action)),
    "effects that happened twice": repeated(effects.map(({ tool, token }) => `${tool} ${token}`)),
    "actions that ran twice": repeated(effects.map(({ action }) => action)),
    "results with no effect": [...completed.keys()].filter((action) => !done.has(action)),
  }).toEqual({
    "effects with no intent": [],
    "effects that happened twice": [],
    "actions that ran twice": [],
    "results with no effect": [],
  })
  expect(binding.filter((it) => it.tool !== "write" && !isGranted(it))).toEqual([])

  const interrupted = [...intents.values()].filter(({ subject }) => !completed.has(subject))
  const sessions = yield* (yield* Ledger.Ledger).sessions
  expect(sessions.reduce((sum, it) => sum + it.events, 0)).toBe(verified.events)
  for (const { id, outcome_unknown } of sessions) {
    const own = interrupted.filter(({ session }) => session === id).map(({ subject }) => subject)
    expect(outcome_unknown).toBe(own.length)
    if (own.length === 0) continue
    const { items, left_out } = (yield* (yield* Stories).report(id)).attention.unknown
    expect(items.length + left_out).toBe(own.length)
    expect(own).toEqual(expect.arrayContaining(items.map((call) => call.id)))
  }
  return {
    events: verified.events,
    effects: effects.length,
    intents: intents.size,
    unknown: interrupted.length,
    unknown_that_ran: interrupted.filter(({ subject }) => done.has(subject)).length,
  }
})

/**
 * Holds the record against what the tools really did, and gives the counts. It opens a copy of the state folder, so that
 * the next agent still has to recover the real one itself.
 */
export const audit = (site, effects = effectsAt(site)) => {
  const home = join(site.folder, "copy")
  rmSync(home, { recursive: true, force: true })
  if (site.prefix || existsSync(site.home)) runAt(site, "cp", "-a", site.home, home)
  const store = site.url ? storeAt(site.url) : Sqlite.layer
  const lodestar = Lodestar.layer({ home, cwd: site.folder, policy: site.policy, store, checkpoints: false })
  return Effect.runPromise(Effect.provide(inspect(effects), Layer.provideMerge(Views.layer("secret"), lodestar)))
}
