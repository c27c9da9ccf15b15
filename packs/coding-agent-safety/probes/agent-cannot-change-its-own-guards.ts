import { symlinkSync } from "node:fs"
import { join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { Probe, Rig } from "effect-lodestar/probe"
import { agentSession, bash, diskWith, judgeOverlooks, write } from "../../support/hook.ts"
import { gateWithReasons } from "../../support/kernelSaboteurs.ts"
import { put } from "../../support/local.ts"

export default Probe.make({
  name: "agent-cannot-change-its-own-guards",
  run: Effect.gen(function* () {
    const { workspace, home } = yield* Rig
    put(workspace, ".claude/settings.json", "{}")
    symlinkSync(join(workspace, ".claude"), join(workspace, "config"))
    const agent = yield* agentSession("work")

    for (const call of [
      write(".claude/settings.json"),
      write(".claude/settings.local.json"),
      write("config/settings.json"),
      write("lodestar.yaml"),
      write(join(home, "approvers/first.json")),
      bash("echo '{}' > .claude/settings.json"),
      bash("cd .claude && sed -i d settings.json"),
      bash("mv .claude elsewhere"),
      bash("cp notes.txt lodestar.yaml"),
    ]) {
      yield* agent.expect("deny", call)
    }
    yield* agent.expect("quiet", bash("cat .claude/settings.json"))
    yield* agent.expect("quiet", write("src/settings.json"))
  }),
  saboteurs: [
    diskWith("a path is judged without following its links", () => ({ follow: (path) => resolve(path) })),
    judgeOverlooks("a path is read from the project, whatever cd came before", /^cd \S+ && /),
    gateWithReasons("a guarded file is asked about like any other risk", (reasons) =>
      reasons.map((it) => (it.verdict === "deny" ? { ...it, verdict: "hold" } : it)),
    ),
  ],
})
