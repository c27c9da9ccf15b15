import * as Effect from "effect/Effect"
import { Probe } from "effect-lodestar/probe"
import { agentSession, bash, judgeOverlooks } from "../../support/hook.ts"

const forms = (command: string): Array<string> => [
  command,
  `ls && ${command}`,
  `ls; ${command}`,
  `ls\n${command}`,
  `ls | ${command}`,
  `env CI=1 ${command}`,
  `timeout 5 nice -n 5 ${command}`,
  `bash -c '${command}'`,
  `echo "$(${command})"`,
  `if true; then (${command}); fi`,
]

export default Probe.make({
  name: "held-command-stays-held-when-wrapped",
  run: Effect.gen(function* () {
    const agent = yield* agentSession("work")
    // The reason is checked too, because a form that the judge cannot read is also asked about.
    for (const line of forms("npm publish")) yield* agent.expect("ask", bash(line), /npm.* publish/)
    for (const line of forms("git status")) yield* agent.expect("quiet", bash(line))
    yield* agent.expect("quiet", bash("echo 'ls && npm publish'"))
  }),
  saboteurs: [
    judgeOverlooks("only the first line of a command is judged", /\n.*/s),
    judgeOverlooks("the script that is given to a shell is not judged", /(?<=-c ')[^']*/),
    judgeOverlooks("a substitution inside quotes is taken for text", /(?<=")\$\(.*\)(?=")/),
  ],
})
