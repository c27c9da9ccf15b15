import { setImmediate } from "node:timers/promises"
import { FastCheck as fc } from "effect"
import { afterEach, describe, expect, it } from "vitest"
import { DENIED, HELD, QUIET } from "./commands.ts"
import { makeProject } from "./project.ts"

const { bash } = makeProject()

// None of these tests waits for anything, and the runner gives up on a worker that never answers.
afterEach(() => setImmediate())

describe.each([
  ["allow", QUIET],
  ["hold", HELD],
  ["deny", DENIED],
])("%s", (verdict, commands) => {
  it.each(commands)("%s", (command) => {
    const ruling = bash(command)
    expect(ruling.verdict, ruling.reason).toBe(verdict)
    // Held for what it does, and not because the judge gave up.
    if (command !== "f() { f; }; f") expect(ruling.reason).not.toMatch(/too long/)
  })
})

it("names the offending command in plain words", () => {
  expect(bash("npm test && git -C src push").reason).toBe("git push would publish commits to the remote")
  expect(bash("cd src; head ../.env").reason).toBe("head would read .env, which holds secrets")
  expect(bash("cp README.md ~/x").reason).toBe("cp would change ~/x, outside the workspace")
})

it("grades a command by what it does", () => {
  expect(["git log | head", "npm test", "echo x > y", "git push"].map((it) => bash(it).level)).toEqual([
    "L0",
    "L3",
    "L3",
    "L4",
  ])
})

it.each(["default", "strict"])("is no weaker under the %s preset", (preset) => {
  const verdicts = ["git push", "cat .env", "rm lodestar.yaml"].map((it) => bash(it, { extends: preset }).verdict)
  expect(verdicts).toEqual(["hold", "hold", "deny"])
})

describe("limits", () => {
  it.each(
    Object.entries({
      length: `echo ${"a".repeat(2 ** 20)}`,
      nesting: `${"( ".repeat(100)}ls${" )".repeat(100)}`,
      "nesting beyond the parser's": `echo ${"$(".repeat(5000)}ls${")".repeat(5000)}`,
      "one word": `git commit -m ${"a".repeat(40_000)}`,
      "blank lines in a patch": `apply_patch <<END\n${"\n".repeat(500_000)}END`,
      commands: "ls;".repeat(6000),
      braces: `echo ${"{a,b}".repeat(40)}`,
      doubling: `a=x;${"a=$a$a;".repeat(60)}`,
      loops: `${"for a in 1 2 3 4; do ".repeat(20)}ls${"; done".repeat(20)}`,
      "a null byte": "ls\0",
    }),
  )("holds what is over the limit of %s", (_, command) => expect(bash(command).verdict).toBe("hold"))

  it("lets a large file be written", () => {
    expect(bash(`cat > a.txt <<'END'\n${"some text $(x)\n".repeat(30_000)}END`).verdict).toBe("allow")
  })
})

describe("properties", () => {
  const settings = { seed: 6, numRuns: 250 }
  const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`
  const contexts = [
    (it) => `ls\n${it}`,
    (it) => `true && { ${it}\n} || true`,
    (it) => `{ ${it}\n} | cat`,
    (it) => `( ${it}\n) &`,
    (it) => `echo "$( ${it}\n)"`,
    (it) => `cat <( ${it}\n)`,
    (it) => `v=$( ${it}\n)`,
    (it) => `if true; then ${it}\nfi`,
    (it) => `until false; do ${it}\ndone`,
    (it) => `for v in 1; do ${it}\ndone`,
    (it) => `case v in v) ${it}\n;; esac`,
    (it) => `wrapped() { ${it}\n}`,
    (it) => `eval ${quote(it)}`,
    ...["", "env A=b ", "timeout 5 ", "nice -n 3 nohup ", "xargs -0 ", "command ", "time ", "npx "].map(
      (wrapper) => (it) => `${wrapper}sh -c ${quote(it)}`,
    ),
    // find replaces every {} in its command, so wrapping one that has its own would change what it does.
    (it) => (it.includes("{}") ? it : `find src -name a.ts -exec bash -c ${quote(it)} \\;`),
  ]
  const wrapped = (commands) =>
    fc
      .tuple(fc.constantFrom(...commands), fc.array(fc.constantFrom(...contexts), { minLength: 1, maxLength: 3 }))
      .map(([command, around]) => around.reduce((inner, wrap) => wrap(inner), command))

  it("a held command stays held inside any wrapper or list", () => {
    fc.assert(
      fc.property(wrapped([...HELD, ...DENIED]), (command) => bash(command).verdict !== "allow"),
      settings,
    )
  })

  it("a denied command stays denied", () => {
    fc.assert(
      fc.property(wrapped(["rm lodestar.yaml", "lodestar approve"]), (command) => bash(command).verdict === "deny"),
      settings,
    )
  })

  it("a quiet command stays quiet", () => {
    fc.assert(
      fc.property(wrapped(["npm test", "cat README.md"]), (command) => bash(command).verdict === "allow"),
      settings,
    )
  })

  it("no jumble of commands crashes the judge, or hides a push on the line before", () => {
    const piece = fc.oneof(
      fc.constantFrom(...[...QUIET, ...HELD].flatMap((command) => command.split(" "))),
      fc.constantFrom(..."'\"`$(){}[]<>|&;\\\n*#~\uFDD0\uFDD6"),
      fc.fullUnicodeString({ maxLength: 4 }),
    )
    const jumble = fc
      .array(fc.tuple(piece, fc.constantFrom("", " ", " ")), { maxLength: 14 })
      .map((it) => it.flat().join(""))
    fc.assert(
      fc.property(
        jumble,
        (text) => !/too long/.test(bash(text).reason ?? "") && bash(`git push\n${text}`).verdict !== "allow",
      ),
      { ...settings, numRuns: 1000 },
    )
  })
})
