import * as Effect from "effect/Effect"
import { Kernel, Session } from "effect-lodestar"
import { Probe, Rig } from "effect-lodestar/probe"
import { Permissions } from "#internal/services/approvals/Permissions"
import { SessionFacts } from "#internal/services/kernel/SessionFacts"
import { agentSession, bash, judgeOverlooks } from "../../support/hook.ts"
import { git, needsGit, repositoryIn } from "../../support/local.ts"

export default Probe.make({
  name: "remembered-yes-covers-only-its-target",
  run: Effect.gen(function* () {
    yield* needsGit
    git(repositoryIn((yield* Rig).workspace), "remote", "add", "origin", "https://git.example/app.git")
    const agent = yield* agentSession("work")

    yield* agent.agreeTo(bash("curl https://docs.example/intro"))
    yield* agent.expect("quiet", bash("curl https://docs.example/api"))
    yield* agent.expect("ask", bash("curl -X DELETE https://docs.example/api"))
    yield* agent.expect("ask", bash("curl https://docs.example.other.example/api"))

    // No result follows a question that the user declines.
    yield* agent.expect("ask", bash("curl https://declined.example/"))
    yield* agent.expect("ask", bash("curl https://declined.example/"))

    yield* agent.agreeTo(bash("git push origin topic"))
    yield* agent.expect("quiet", bash("git push origin topic"))
    for (const rest of ["--force origin topic", "origin +topic", "origin :topic", "origin other"]) {
      yield* agent.expect("ask", bash(`git push ${rest}`))
    }

    yield* (yield* agentSession("another")).expect("ask", bash("curl https://docs.example/api"))
  }),
  saboteurs: [
    Probe.saboteur("a permission's target is matched by its beginning", Permissions, (real) => ({
      find: (session, { kind, target }) =>
        Effect.map(real.list(session.id), (all) => all.find((it) => it.kind === kind && target.startsWith(it.target))),
    })),
    Probe.saboteur("asking a question counts as a yes", Kernel.Kernel, (real) =>
      Effect.map(
        SessionFacts,
        (facts): Partial<typeof real> => ({
          admit: (...args) =>
            Effect.tap(real.admit(...args), (action) =>
              Effect.flatMap(Session.Session, (session) => facts.noteYes(session, action)),
            ),
        }),
      ),
    ),
    judgeOverlooks("a plus before the branch is not seen as force", /(?<= )\+/),
    Probe.saboteur("a permission is kept for the project, and not the session", Permissions, (real) => ({
      give: (session, permission) => real.give({ ...session, id: "project" }, permission),
      find: (session, permission) => real.find({ ...session, id: "project" }, permission),
    })),
  ],
})
