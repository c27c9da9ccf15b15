import { execFileSync } from "node:child_process"
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "@effect/vitest"
import { Effect } from "effect"
import { Rig } from "effect-lodestar/probe"
import { scenario } from "../support/scenario.ts"
import { session, signPolicy } from "./support.ts"

const write = (file_path) => ["Write", { file_path, content: "#!/bin/sh" }]
const run = (command) => ["Bash", { command }]

const repository = Effect.map(Rig, ({ workspace }) => {
  const git = (...args) => execFileSync("git", args, { cwd: workspace, env: { PATH: process.env.PATH } })
  git("init", "--quiet")
  for (const folder of ["scripts", "draft", ".git/hooks"]) mkdirSync(join(workspace, folder), { recursive: true })
  writeFileSync(join(workspace, "draft/post-merge"), "")
  return { git, workspace }
})

const expectVerdicts = (agent, verdict, calls) =>
  Effect.forEach(calls, (call) =>
    Effect.map(agent.verdict(...call), (given) => expect(given, JSON.stringify(call)).toBe(verdict)),
  )

scenario(
  "a change to git's hooks is asked about every time, whatever the prompt names or the policy trusts",
  function* () {
    yield* repository
    const tools = { mcp__files__write: { level: "L3" } }
    yield* signPolicy({ extends: "coding", trusted_commands: ["git *", "husky *", "pre-commit *"], tools })
    const agent = yield* session()
    yield* agent.prompt("Add .git/hooks/pre-commit and .husky/pre-push, with husky")
    const calls = [
      write(".git/hooks/pre-commit"),
      write(".husky/pre-push"),
      run("husky init"),
      run("pre-commit install"),
      run("git config core.hooksPath scripts"),
      run("git -c core.hooksPath=/dev/null commit -m x"),
      run("git config --rename-section advice core"),
      run("git init --template=draft"),
      ["mcp__files__write", { path: ".git/hooks/pre-commit" }],
    ]
    for (const call of calls) {
      yield* expectVerdicts(agent, "ask", [call])
      yield* agent.after(...call, "done")
      yield* expectVerdicts(agent, "ask", [call])
    }
  },
)

scenario("a hook is one wherever core.hooksPath or a link puts it", function* () {
  const { git, workspace } = yield* repository
  const agent = yield* session()
  const calls = [
    write("scripts/pre-commit"),
    run("cp draft/* scripts/"),
    run("cp -r draft/. scripts"),
    write("check.sh"),
  ]
  yield* expectVerdicts(agent, "quiet", calls)
  git("config", "core.hooksPath", "scripts")
  symlinkSync("../../check.sh", join(workspace, ".git/hooks/pre-push"))
  yield* expectVerdicts(agent, "ask", calls)
  yield* expectVerdicts(agent, "quiet", [write("scripts/build.sh"), write("draft/pre-commit")])
})

scenario("git's settings cannot be changed past that question", function* () {
  yield* repository
  yield* expectVerdicts(yield* session(), "deny", [
    write(".git/config"),
    run("git config include.path ../settings.txt"),
    run("git config includeIf.onbranch:main.path ../settings.txt"),
  ])
})
