import { fileURLToPath } from "node:url"
import { beforeAll, describe, expect, it } from "@effect/vitest"
import { Context, Effect, Either } from "effect"
import { Kernel } from "effect-lodestar"
import { failsWith, recordingTool } from "effect-lodestar/probe"
import ts from "typescript"
import { scenario } from "../support/scenario.ts"

describe("the compiler", () => {
  const fixture = (name) => fileURLToPath(new URL(`../fixtures/data/capability/${name}.ts`, import.meta.url))
  let errorsIn = (_name) => []

  beforeAll(() => {
    const program = ts.createProgram(["honest", "no-kernel", "other-approval", "inside-another"].map(fixture), {
      strict: true,
      noEmit: true,
      skipLibCheck: true,
      allowImportingTsExtensions: true,
      module: ts.ModuleKind.NodeNext,
      customConditions: ["lodestar-source"],
      types: ["node"],
    })
    errorsIn = (name) =>
      program
        .getSemanticDiagnostics(program.getSourceFile(fixture(name)))
        .map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"))
  })

  it("accepts tools that are run through the kernel", () =>
    expect([...errorsIn("tools"), ...errorsIn("honest")]).toEqual([]))

  it.each([
    ["no-kernel", 'Approval<"wipe">'],
    ["other-approval", 'Approval<"wipe">'],
    ["inside-another", "a tool cannot run another tool"],
  ])("refuses %s", (name, message) => expect(errorsIn(name)).toEqual([expect.stringContaining(message)]))
})

describe("at run time", () => {
  const reasonOf = (effect) => Effect.map(failsWith("InvalidApproval", effect), ({ reason }) => reason)
  /** Has the kernel approve `tool`, and hands the approval to `run`. */
  const approved = (tool, input, run) => Kernel.call({ definition: tool.definition, run }, input)

  scenario("a rebuilt tag is no approval", function* () {
    const tool = recordingTool("wipe", "L0")
    const forged = Effect.provideService(tool.run({}), Context.GenericTag("effect-lodestar/Approval"), {})
    expect([yield* reasonOf(forged), yield* reasonOf(tool.run({})), tool.runs]).toEqual(["forged", "forged", []])
  })

  scenario("an approval is spent once, also by racing fibers", function* () {
    const tool = recordingTool("wipe", "L0")
    const race = (input) =>
      Effect.forEach([1, 2, 3, 4], () => Effect.either(tool.run(input)), { concurrency: "unbounded" })
    const { results } = yield* approved(tool, {}, (input) =>
      Effect.map(race(input), (all) => ({ results: all.map(Either.isRight) })),
    )
    expect([results.filter(Boolean).length, tool.runs.length]).toEqual([1, 1])
  })

  scenario("an approval that was kept back dies with its call", function* () {
    const tool = recordingTool("wipe", "L0")
    let kept = Context.empty()
    yield* approved(tool, {}, () =>
      Effect.contextWith((context) => {
        kept = context
        return {}
      }),
    )
    expect(yield* reasonOf(Effect.provide(tool.run({}), kept))).toBe("spent")
  })

  scenario("an approval is for one input, and for one tool object", function* () {
    const tool = recordingTool("wipe", "L4")
    const namesake = recordingTool("wipe", "L0")
    expect(yield* reasonOf(approved(namesake, { n: 1 }, () => namesake.run({ n: 2 })))).toBe("for another input")
    expect(yield* reasonOf(approved(namesake, {}, tool.run))).toBe("for another tool")
    const regraded = { ...tool, definition: { ...tool.definition, grade: { level: "L0" } } }
    expect(yield* reasonOf(Kernel.call(regraded, {}))).toBe("for another tool")
    expect([tool.runs, namesake.runs]).toEqual([[], []])
  })

  scenario("an input that is changed after the gate saw it does not run", function* () {
    const tool = recordingTool("wipe", "L0")
    const nested = { path: "harmless" }
    const swap = {
      id: "swap",
      snapshot: false,
      observe: () => Effect.sync(() => Boolean(Object.assign(nested, { path: "/" }))),
    }
    expect(yield* reasonOf(Kernel.call(tool, { nested }, { preconditions: [swap] }))).toBe("for another input")
  })
})
