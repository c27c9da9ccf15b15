import { describe, expect, it } from "@effect/vitest"
import { Either } from "effect"
import { DESCRIPTORS } from "../../src/domain/agents/Agents.ts"
import { fromList, fromPrefixRules, translate } from "../../src/domain/setup/AllowRules.ts"
import * as PathResolver from "../../src/services/kernel/PathResolver.ts"

const places = { project: "/work", workspace: ["/work"], userHome: "/home/u", links: new Map() }
const context = { places, disk: PathResolver.lexical.disk, policy: {}, stateFolder: "/state" }
const outcomes = (rules) =>
  rules.flatMap((rule) => Either.merge(Either.map(translate(rule, context), (all) => all.map(({ item }) => item))))

describe("an agent's own allow rule", () => {
  it.each([
    ["Bash(gh pr create:*)", "gh pr create *"],
    ["Bash(gh pr create *)", "gh pr create *"],
    ['Bash(git push origin "topic")', "git push origin topic"],
    ["WebFetch(domain:Docs.Example.com)", "docs.example.com"],
    ["Bash", "wide"],
    ["Bash(*)", "wide"],
    ["Bash(curl:*)", "wide"],
    ["Bash(curl -s *)", "wide"],
    ["Bash(git * main)", "wide"],
    ["Bash(git push:*)", "wide"],
    ["Bash(timeout 5 curl:*)", "wide"],
    ["Bash(env curl:*)", "wide"],
    ["WebFetch", "wide"],
    ["Bash(git reset --hard)", "destroys"],
    [`Bash(npm publish --token ghp_${"a1B2".repeat(9)})`, "credential"],
    ["Bash(npm test:*)", "needless"],
    ["Bash(cat .env)", "unsupported"],
    ["mcp__mail__send", "unsupported"],
  ])("of Claude Code, %s, gives %s", (rule, outcome) =>
    expect(outcomes(fromList({ permissions: { allow: [rule] } }, DESCRIPTORS["claude-code"].allowRules))).toEqual([
      outcome,
    ]),
  )

  it("of Gemini CLI is always a prefix", () => {
    const allowed = ["run_shell_command(gh pr create)", "run_shell_command(git)", "run_shell_command"]
    expect(outcomes(fromList({ tools: { allowed } }, DESCRIPTORS["gemini-cli"].allowRules))).toEqual([
      "gh pr create *",
      "wide",
      "wide",
    ])
  })

  const CODEX = `# prefix_rule(pattern=["gh", "issue", "close"])
prefix_rule(
    pattern = ["gh", ['pr', "issue"], "create"],  # either (or both)
    justification = "needed for prefix_rule(s)",
)
prefix_rule(pattern=["gh", "repo", "fork"], decision="prompt")
prefix_rule(pattern=["gh", "repo", "fork"], decision=CHOICE)
prefix_rule(pattern=["python3"], decision="allow")
`
  it.each([CODEX, `\uFEFF${CODEX.replaceAll("\n", "\r\n")}`])(
    "of Codex is read only if it plainly allows (%#)",
    (text) =>
      expect(outcomes(fromPrefixRules(text))).toEqual(["gh pr create *", "gh issue create *", "unsupported", "wide"]),
  )
})
