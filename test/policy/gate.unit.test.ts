import { describe, expect, it } from "vitest"
import { decide } from "../../src/domain/policy/Gate.ts"
import { callOf, targetOf } from "./calls.ts"

const ALLOW = { then: "allow" }
const rulingOf = (rules, call, signals) =>
  decide(
    rules.map((rule, at) => ({ ...rule, name: `rule ${at + 1}` })),
    callOf(call),
    signals,
  )
const denies = (rule, call) => rulingOf([ALLOW, { ...rule, then: "deny" }], call).verdict === "deny"
const allows = (rule, call) => rulingOf([{ ...rule, ...ALLOW }], call).verdict === "allow"

describe("a ruling", () => {
  const small = { tool: ["send"], where: { n: { max: 5 }, m: { max: 5 } } }
  const allowed = ["rule", "allow", "rule 1 allows it"]
  const unmatched = ["default", "deny", "no rule matches it, and the default is to deny"]
  it.each([
    ["denies what no rule matches", [], {}, "deny", [unmatched]],
    ["allows what a rule allows", [ALLOW], { level: "L3" }, "allow", [allowed]],
    [
      "holds L4 despite an allow rule",
      [ALLOW],
      { level: "L4" },
      "hold",
      [allowed, ["floor", "hold", "the L4 floor requires approval"]],
    ],
    [
      "denies L5 despite an allow rule",
      [ALLOW],
      { level: "L5" },
      "deny",
      [allowed, ["floor", "deny", "the L5 floor forbids it"]],
    ],
    [
      "follows the strictest rule",
      [{ then: "deny", because: "no" }, { then: "hold" }],
      {},
      "deny",
      [
        ["rule", "deny", "rule 1 denies it: no"],
        ["rule", "hold", "rule 2 holds it"],
      ],
    ],
    ["passes over an allow rule that is in doubt", [{ ...small, ...ALLOW }], {}, "deny", [unmatched]],
    [
      "reports a hold rule that is in doubt, but does not count it as a match",
      [{ ...small, then: "hold" }],
      {},
      "deny",
      [["rule", "hold", "rule 1 holds it (its condition on n, m may apply)"], unmatched],
    ],
  ])("%s", (_, rules, call, verdict, reasons) => {
    const ruling = rulingOf(rules, call)
    expect([ruling.verdict, ruling.reasons.map((it) => [it.source, it.verdict, it.message])]).toEqual([
      verdict,
      reasons,
    ])
  })

  it("is tightened by a signal", () =>
    expect(rulingOf([ALLOW], {}, [{ source: "sentinel", verdict: "hold" }]).verdict).toBe("hold"))
  it("carries the authority that a rule demands", () =>
    expect(rulingOf([ALLOW, { then: "hold", authority: { scope: ["pay"] } }])).toMatchObject({
      demanded: true,
      authority: { scopes: ["pay"] },
    }))
  it("demands no signed grant unless a rule does", () => expect(rulingOf([{ then: "hold" }]).demanded).toBeUndefined())
})

describe("a rule", () => {
  const [named, planted] = [{ targets: [targetOf("user")] }, { targets: [targetOf("text")] }]
  it.each([
    [{ tool: ["pay", "se*"] }, {}, { tool: "read" }],
    [{ level: ["L0"] }, {}, { level: "L1" }],
    [{ blast_radius: ["self"] }, {}, { level: "L1" }],
    [{ reversibility: ["reversible"] }, {}, { level: "L3" }],
    [{ sensitivity: ["internal"] }, {}, { contract: { level: "L0", sensitivity: "public" } }],
    [{ after_untrusted_read: true }, { untrusted_read: true }, {}],
    [{ targets_from: ["user"] }, named, planted],
    [{ unless_targets_from: ["user"] }, planted, named],
    [{ where: { n: [1] } }, { arguments: { n: 1 } }, { arguments: { n: 2 } }],
  ])("with %j applies only to the calls that fit it", (rule, fitting, other) =>
    expect([allows(rule, fitting), denies(rule, fitting), allows(rule, other), denies(rule, other)]).toEqual([
      true,
      true,
      false,
      false,
    ]),
  )

  it("denies for one value of a list, but allows only for all", () => {
    const [rule, call] = [{ where: { n: [1] } }, { arguments: { n: [1, 2] } }]
    expect([denies(rule, call), allows(rule, call)]).toEqual([true, false])
  })

  it.each([
    ["it names the tool", { tool: ["send"] }, {}, true],
    ["the tool declares the argument", {}, { parameters: ["n"] }, true],
    ["a wildcard matched a tool without that argument", { tool: ["*"] }, { parameters: ["m"] }, false],
    ["the tool's arguments are not known", {}, {}, false],
  ])("is tested on a call without its argument when %s", (_, rule, call, denied) =>
    expect(denies({ ...rule, where: { n: [1] } }, call)).toBe(denied),
  )

  it("denies a tool under either of its names, but allows it only under its own", () => {
    const call = { alias: "mail__send" }
    expect(
      ["send", "mail__send", "pay"].map((name) => [denies({ tool: [name] }, call), allows({ tool: [name] }, call)]),
    ).toEqual([
      [true, true],
      [true, false],
      [false, false],
    ])
  })
})

describe("a rule on a command line", () => {
  const shell = (line, ...files) => ({
    tool: "Bash",
    level: "L3",
    parameters: ["command", "program", "path", "file_path"],
    arguments: { command: line, cwd: "app" },
    parts: [
      ...line.split("; ").map((command) => ({ command, program: command.split(" ")[0], words: command.split(" ") })),
      ...files,
    ],
  })
  const reads = (file) => ({ file, tools: ["Read"], level: "L0" })
  const writes = (file) => ({ file, tools: ["Write"], level: "L2" })
  const command = (glob) => ({ where: { command: { glob: [glob] } } })
  const env = { path: [".env"] }
  const write = { tool: "Write", level: "L2", arguments: { file_path: "alias", content: "x" }, parts: [writes(".env")] }

  it.each([
    ["every command fits", command("git *"), shell("git add; git log", reads("a")), true],
    ["only the first command fits", command("git *"), shell("git log; rm a"), false],
    ["the program fits", { where: { program: ["git"] } }, shell("git log"), true],
    ["the command fits only without its options", command("git log"), shell("git -p log"), false],
    ["a tool has files and no commands", { where: { file_path: ["alias"] } }, write, true],
    ["a later command is in doubt", command("git *"), shell("git log; GIT log"), false],
  ])("that allows is tested when %s", (_, rule, call, allowed) => expect(allows(rule, call)).toBe(allowed))

  it.each([
    ["a later command", command("rm *"), shell("ls; rm a"), true],
    ["the whole line", command("ls; rm *"), shell("ls; rm a"), true],
    ["another command", command("rm *"), shell("ls"), false],
    ["options before the subcommand", command("kubectl delete *"), shell("kubectl -n prod delete pod"), true],
    ["a program and another argument", { where: { program: ["rm"], cwd: ["app"] } }, shell("rm a"), true],
    ["another program", { where: { program: ["rm"] } }, shell("ls"), false],
    ["a rule for tools that are not analysed", { unanalyzed: true }, shell("ls"), false],
    ...["path", "file_path", "notebook_path"].flatMap((name) => [
      [`the file under ${name}`, { where: { [name]: env } }, shell("cat .env", reads(".env")), true],
      [`another file under ${name}`, { where: { [name]: env } }, shell("cat a", reads("a")), false],
    ]),
    [
      "a rule for the tool that would read the file",
      { tool: ["Read"], where: { path: env } },
      shell("cat .env", reads(".env")),
      true,
    ],
    [
      "a rule for the tool that would write the file",
      { tool: ["Write"], where: { path: env } },
      shell("cat .env", reads(".env")),
      false,
    ],
    ["a rule for that tool that names no file", { tool: ["Read"] }, shell("cat a", reads("a")), false],
    [
      "a rule on writes, and a file that is read",
      { level: ["L3"], where: { path: env } },
      shell("cp .env a", reads(".env")),
      false,
    ],
    [
      "a rule on the command's level, and a file that is written",
      { level: ["L3"], where: { path: env } },
      shell("cp a .env", writes(".env")),
      true,
    ],
    [
      "a rule on reads, and a file that is read",
      { level: ["L0"], where: { path: env } },
      shell("cp .env a", reads(".env")),
      true,
    ],
    ["the file under *", { where: { "*": env } }, shell("cat .env", reads(".env")), true],
    ["a command that only looks like the file", { where: { "*": env } }, shell("echo a/.env"), false],
    [
      "a file inside the only allowed folder",
      { where: { "*": { not: { path: ["src/**"] } } } },
      shell("cat src/a", reads("src/a")),
      false,
    ],
    [
      "a file outside the only allowed folder",
      { where: { "*": { not: { path: ["src/**"] } } } },
      shell("cat a", reads("a")),
      true,
    ],
    ["text under *", { where: { "*": { glob: ["rm *"] } } }, shell("ls; rm a"), true],
    ["a file and what is written to it", { where: { path: env, content: ["x"] } }, write, true],
    ["a file and other content", { where: { path: env, content: ["y"] } }, write, false],
    [
      "a file and an argument of another tool",
      { tool: ["Read"], where: { path: env, cwd: ["other"] } },
      shell("cat .env", reads(".env")),
      true,
    ],
    ["the arguments of a tool that is no shell", { where: { file_path: ["alias"] } }, { ...write, parts: [] }, true],
    [
      "a path under * in a tool that is no shell",
      { where: { "*": env } },
      { ...write, parameters: ["file_path"], parts: [] },
      true,
    ],
  ])("that denies is tested on %s", (_, rule, call, denied) => expect(denies(rule, call)).toBe(denied))
})
