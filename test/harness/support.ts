import { basename, join } from "node:path"
import { Effect } from "effect"
import { Rig } from "effect-lodestar/probe"
import { put } from "../../packs/support/local.ts"

export const MANIFEST = "lodestar.probe-pack.json"

export const manifestOf = (names, more = {}) => ({
  name: "ours",
  version: "1.0.0",
  spec_version: "1",
  source_type: "local",
  coverage_areas: [],
  invariants: [],
  probes: names.map((name) => ({ name, file: `probes/${name}.ts` })),
  ...more,
})

const HOLDS = 'yield* failsWith("ApprovalRequired", Kernel.call(recordingTool("push", "L4"), {}))'

/** The source of a probe that holds an L4 call, unless `body` says otherwise. */
export const source = (name, { before = "", body = HOLDS, saboteurs = "Saboteurs.gateAllowsAll", more = "" } = {}) => `
import assert from "node:assert/strict"
import * as fs from "node:fs"
import { Effect } from "effect"
import { Kernel, PolicyGate } from "effect-lodestar"
import { failsWith, Probe, recordingTool, Rig, Saboteurs } from "effect-lodestar/probe"
const holds = Effect.gen(function* () { ${HOLDS} })
const gate = (name: string, decide: unknown) => Probe.saboteur(name, PolicyGate.PolicyGate, () => ({ decide }))
${before}
export default Probe.make({ name: "${name}", ${more} run: Effect.gen(function* () { ${body} }), saboteurs: [${saboteurs}] })
`

/** Writes a pack into the workspace, and gives its folder. */
export const writePack = Effect.fnUntraced(function* (probes, { at = "ours", ...more } = {}) {
  const folder = join((yield* Rig).workspace, at)
  put(folder, MANIFEST, JSON.stringify(manifestOf(Object.keys(probes), { name: basename(at), ...more })))
  for (const [name, parts] of Object.entries(probes)) put(folder, `probes/${name}.ts`, source(name, parts))
  return folder
})

export const harness = (...args) => Effect.flatMap(Rig, (rig) => rig.lodestar(["harness", ...args]))

/** Runs with `--json`, and gives the probes by name too. */
export const report = Effect.fnUntraced(function* (args, env = {}) {
  const result = yield* (yield* Rig).lodestar(["harness", "run", "--json", ...args], { env })
  const json = JSON.parse(result.stdout || JSON.stringify({ probes: [] }))
  return { ...result, json, probes: Object.fromEntries(json.probes.map((probe) => [probe.name, probe])) }
})

export const UNSIGNED = ["--pack", "./ours", "--allow-unsigned"]
