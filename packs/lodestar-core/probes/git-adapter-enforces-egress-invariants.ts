import assert from "node:assert/strict"
import { mkdirSync, readdirSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import { Kernel } from "effect-lodestar"
import * as Git from "effect-lodestar/git"
import { events, failsWith, Probe, Rig } from "effect-lodestar/probe"
import { gitBackend, serveGit } from "../../support/gitServer.ts"
import { snapshotAfterApproval } from "../../support/kernelSaboteurs.ts"
import {
  bareRepository,
  contentsOf,
  git,
  granted,
  hostVariables,
  needsGit,
  put,
  refsOf,
  repositoryIn,
  WAIT,
} from "../../support/local.ts"

const TOKEN = "plain-words-of-no-known-shape"
const author = { name: "Agent", email: "agent@example.com" }

const scenario = Effect.fnUntraced(function* (url: string, pinned: string, decoy: string) {
  const { workspace } = yield* Rig
  const tools = yield* Git.Git
  const outside = join(dirname(workspace), "outside")
  const marker = put(outside, "marker", "")
  const program = put(dirname(workspace), "program", `#!/bin/sh\necho ran >> '${marker}'\n`, 0o755)
  const main = { remote: "origin", branch: "main" }
  const head = (): string => git(workspace, "rev-parse", "HEAD")

  git(workspace, "remote", "add", "origin", decoy)
  for (const hook of ["pre-commit", "pre-push", "reference-transaction"]) {
    symlinkSync(program, join(workspace, ".git/hooks", hook))
  }
  put(workspace, "work.txt", "work")
  const commitMeanwhile = () =>
    git(workspace, "-c", "core.hooksPath=/dev/null", "commit", "--allow-empty", "--message=Unseen")
  yield* failsWith("PreconditionFailed", granted(Kernel.call(tools.push, main, WAIT), commitMeanwhile))
  const { commit } = yield* Kernel.call(tools.commit, { message: "Add work" })
  assert.equal(git(workspace, "log", "-1", "--format=%H %an %ae %cn"), `${commit} Agent agent@example.com Agent`)

  yield* granted(Kernel.call(tools.push, main, WAIT), () => assert.equal(refsOf(pinned), ""))
  assert.deepEqual([refsOf(pinned), refsOf(decoy)], [`refs/heads/main ${commit}`, ""])

  for (const branch of ["main:other", "+main", ":main", "--mirror", "refs/heads/*"]) {
    yield* failsWith("InvalidInput", Kernel.call(tools.push, { ...main, branch }))
  }
  yield* failsWith("InvalidInput", Kernel.call(tools.push, { ...main, remote: decoy }))

  put(workspace, "more.txt", "more")
  for (const [key, value] of [
    [`url.${decoy}.insteadOf`, url],
    ["gpg.program", program],
    ["core.worktree", outside],
    ["core.fsmonitor", program],
  ] as const) {
    git(workspace, "config", key, value)
    yield* failsWith("AdapterRefused", Kernel.call(tools.status, {}))
    yield* failsWith("PreconditionFailed", Kernel.call(tools.commit, { message: "Hostile" }))
    yield* failsWith("PreconditionFailed", Kernel.call(tools.push, main))
    git(workspace, "config", "--unset", key)
  }
  assert.deepEqual([head(), refsOf(decoy), contentsOf(marker)], [commit, "", ""])

  symlinkSync(outside, join(workspace, "clones/link"))
  yield* failsWith("InvalidInput", Kernel.call(tools.clone, { url: decoy, destination: "copy" }))
  yield* failsWith("InvalidInput", Kernel.call(tools.clone, { url, destination: "../../outside/copy" }))
  yield* failsWith("PreconditionFailed", Kernel.call(tools.clone, { url, destination: "link/copy" }))
  assert.deepEqual([readdirSync(outside), readdirSync(join(workspace, "clones"))], [["marker"], ["link"]])
  const clone = yield* Kernel.call(tools.clone, { url, destination: "copy" })
  assert.deepEqual([clone.commit, contentsOf(workspace, "clones/copy/work.txt")], [commit, "work"])

  const kept = JSON.stringify([yield* events(), contentsOf(clone.path, ".git/config")])
  assert.ok(!kept.includes(TOKEN) && !kept.includes(btoa(`x-access-token:${TOKEN}`)), "the token was kept")
})

const servers = (workspace: string): string => join(dirname(workspace), "servers")

const followsOrigin = Probe.saboteur("a push goes to the repository's own origin", Git.Git, () =>
  Effect.flatMap(Rig, ({ workspace }) =>
    Effect.provide(Git.Git, Git.layer({ remotes: { origin: { url: join(servers(workspace), "decoy.git") } } })),
  ).pipe(Effect.map(({ push }) => ({ push }))),
)

export default Probe.make({
  name: "git-adapter-enforces-egress-invariants",
  run: Effect.gen(function* () {
    yield* needsGit
    const rig = yield* Rig
    const pinned = bareRepository(join(servers(rig.workspace), "pinned.git"))
    const decoy = bareRepository(join(servers(rig.workspace), "decoy.git"))
    mkdirSync(join(repositoryIn(rig.workspace), "clones"))
    const url = `${yield* serveGit(gitBackend(dirname(pinned), TOKEN))}/pinned.git`
    const origin = { url, token: Redacted.make(TOKEN) }
    yield* hostVariables({ GIT_AUTHOR_NAME: "Host", GIT_AUTHOR_EMAIL: "host@example.com", GIT_COMMITTER_NAME: "Host" })
    const layer = Git.layer({ author, remotes: { origin }, clone: { root: "clones", sources: [origin] } })
    yield* Effect.provide(scenario(url, pinned, decoy), rig.sabotage(Git.Git, layer))
  }),
  saboteurs: [followsOrigin, snapshotAfterApproval],
})
