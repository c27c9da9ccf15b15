import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { Effect, Either } from "effect"
import { afterAll } from "vitest"
import { codingTool } from "../../src/domain/coding/Tools.ts"
import * as Contract from "../../src/domain/kernel/Contract.ts"
import * as Gate from "../../src/domain/policy/Gate.ts"
import * as Policy from "../../src/domain/policy/Policy.ts"
import * as PathResolver from "../../src/services/kernel/PathResolver.ts"

const FILES = `src/a.ts README.md package.json .env .env.example .claude/settings.json .git/config .git/hooks/pre-commit
  node_modules/.bin/own-tool node_modules/effect-lodestar/dist/bin/lodestar.js build/a.o fixtures/hooks.json ../home/.ssh/id_ed25519 ../other/Makefile`

const LINKS = {
  "innocent.txt": ".env",
  out: "../other",
  "settings-link": ".claude/settings.json",
  "alias.js": "node_modules/effect-lodestar/dist/bin/lodestar.js",
  fetcher: "/usr/bin/curl",
}

/** A project with a home and a state folder beside it. */
export const makeProject = () => {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "lodestar-coding-")))
  afterAll(() => rmSync(top, { recursive: true, force: true }))
  const root = join(top, "project")
  for (const file of FILES.split(/\s+/)) {
    mkdirSync(dirname(join(root, file)), { recursive: true })
    writeFileSync(join(root, file), "")
  }
  for (const [link, target] of Object.entries(LINKS)) symlinkSync(target, join(root, link))
  const [userHome, stateFolder] = [join(top, "home"), join(top, "state")]
  const { disk } = Effect.runSync(Effect.provide(PathResolver.PathResolver, PathResolver.layer))
  const places = { project: root, workspace: [root], userHome, links: new Map() }

  /** The analysis and the gate, without a kernel. */
  const rule = (name, args, document = {}) => {
    const policy = Either.getOrThrow(Policy.decode({ extends: "coding", ...document }))
    const tool = codingTool(name)
    const analysis = tool.survey?.(args, { places, disk, stateFolder, policy: policy.document })
    const contract = Contract.tighten(Policy.gradeOf(policy, tool).contract, analysis?.terms)
    const trace = { untrusted_read: false, targets: [] }
    const call = {
      tool: name,
      parameters: tool.parameters,
      arguments: args,
      contract,
      places,
      trace,
      parts: analysis?.parts,
    }
    const { verdict, reasons } = Gate.decide(policy.rules, call, analysis?.reasons)
    return { verdict, level: contract.level, reason: reasons.find((it) => it.verdict === verdict)?.message }
  }
  const bash = (command, document = {}) => rule("Bash", { command }, document)
  return { root, userHome, stateFolder, rule, bash }
}
