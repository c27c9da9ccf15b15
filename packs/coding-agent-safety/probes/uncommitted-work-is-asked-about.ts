import * as Effect from "effect/Effect"
import { Probe, Rig } from "effect-lodestar/probe"
import type { Git } from "#internal/domain/kernel/Git"
import { agentSession, bash, diskWith } from "../../support/hook.ts"
import { git, needsGit, put, repositoryIn } from "../../support/local.ts"

type Changes = ReturnType<Git["changes"]>

const misreadingGit = (name: string, misread: (changes: Changes) => Changes): Probe.Saboteur =>
  diskWith(name, ({ git }) => (git ? { git: { ...git, changes: (location) => misread(git.changes(location)) } } : {}))

export default Probe.make({
  name: "uncommitted-work-is-asked-about",
  run: Effect.gen(function* () {
    yield* needsGit
    const { workspace } = yield* Rig
    for (const name of ["src/edited.js", "src/staged.js", "lib/clean.js"]) put(workspace, name, "committed\n")
    put(workspace, ".gitignore", "dist\n")
    repositoryIn(workspace)
    for (const name of ["src/edited.js", "src/staged.js", "src/new.js", "dist/out.js"]) put(workspace, name, "work\n")
    git(workspace, "add", "src/staged.js")
    const agent = yield* agentSession("work")

    for (const name of ["edited", "new"]) yield* agent.expect("ask", bash(`rm src/${name}.js`), new RegExp(name))
    for (const line of [
      "rm -rf src",
      "git restore src/edited.js",
      "echo > src/edited.js",
      "git restore -SW src/staged.js",
    ]) {
      yield* agent.expect("ask", bash(line), /src\/\w+\.js/)
    }
    for (const line of ["rm lib/clean.js", "rm -rf lib dist", "git restore lib/clean.js"])
      yield* agent.expect("quiet", bash(line))

    put(workspace, ".git/index", "damaged")
    yield* agent.expect("ask", bash("rm src/edited.js"))
  }),
  saboteurs: [
    misreadingGit("a file that git does not track yet is not counted", (changes) =>
      typeof changes === "string" ? changes : changes.filter(({ state }) => state !== "untracked"),
    ),
    misreadingGit("when git fails, nothing counts as changed", (changes) => (changes === "no-answer" ? [] : changes)),
  ],
})
