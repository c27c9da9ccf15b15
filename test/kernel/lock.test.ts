import { execFileSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect } from "@effect/vitest"
import { Effect, Exit } from "effect"
import { Kernel } from "effect-lodestar"
import { events, Rig } from "effect-lodestar/probe"
import { codingTool } from "../../src/domain/coding/Tools.ts"
import * as Override from "../../src/layers/Override.ts"
import { PathResolver } from "../../src/services/kernel/PathResolver.ts"
import { Secrets } from "../../src/services/ledger/Secrets.ts"
import { Store } from "../../src/services/ledger/Store.ts"
import { SecretFlow } from "../../src/services/provenance/SecretFlow.ts"
import { scenario } from "../support/scenario.ts"

const policy = { extends: "coding" }
/** Masking does not recognise it by its looks. */
const KEY = "Hq4vN8zLc2Wy7Bd5Tk9R"
const TEXT = `as we said, ${KEY} will do`

const admit = (name, input) =>
  Effect.flatMap(Kernel.Kernel, (kernel) => kernel.admit(codingTool(name), input, { ask: true }))
const conclude = (name, { id }, output) =>
  Effect.flatMap(Kernel.Kernel, (kernel) => kernel.conclude(codingTool(name), id, Exit.succeed(output)))
const stored = Effect.map(events(), JSON.stringify)

/** Runs `rival` once, just after `TEXT` has first been searched for secrets, which is before the lock is taken. */
const racing = (rival) => {
  let hasRun = false
  const overrides = [
    Override.make(SecretFlow, (real) => ({
      find: (session, value, options) =>
        Effect.tap(real.find(session, value, options), () => {
          if (hasRun || !JSON.stringify(value).includes(TEXT)) return Effect.void
          hasRun = true
          return rival(real, session)
        }),
    })),
  ]
  return { policy, overrides }
}

describe("a secret that a parallel call learns just before the commit", () => {
  const learning = () => racing((flow, session) => flow.learn(session, "Read(.env)", [KEY]))

  scenario(
    "holds a call that carries it, and is masked in its arguments",
    function* () {
      const action = yield* admit("Write", { file_path: "a.txt", content: TEXT })
      expect(action.ruling).toMatchObject({ verdict: "hold" })
      expect(yield* stored).toContain("as we said, [masked 20 chars")
      expect(yield* stored).not.toContain(KEY)
    },
    learning(),
  )

  scenario(
    "is masked in a result",
    function* () {
      yield* conclude("Read", yield* admit("Read", { file_path: "a.txt" }), TEXT)
      expect(yield* stored).toContain("as we said, [masked 20 chars")
      expect(yield* stored).not.toContain(KEY)
    },
    learning(),
  )

  scenario(
    "is masked in a prompt",
    function* () {
      yield* Kernel.hear(TEXT)
      expect(yield* stored).toContain("as we said, [masked 20 chars")
    },
    learning(),
  )
})

let concluded = { id: "" }
scenario(
  "a call that another process concludes meanwhile takes no second result",
  function* () {
    concluded = yield* admit("Read", { file_path: "a.txt" })
    expect(yield* Effect.flip(conclude("Read", concluded, TEXT))).toMatchObject({ phase: "completed" })
    expect(yield* stored).toContain("the first result")
    expect(yield* stored).not.toContain(TEXT)
  },
  racing(() => conclude("Read", concluded, "the first result")),
)

scenario(
  "a command with hundreds of unclosed substitutions is held, and what comes before them is still judged",
  function* () {
    const unclosed = "$(".repeat(300)
    expect(yield* admit("Bash", { command: `echo '${unclosed}'` })).toMatchObject({ asked: true })
    expect(yield* admit("Bash", { command: `echo ${"$(pwd) ".repeat(300)}` })).toMatchObject({ asked: false })
    const { ruling } = yield* admit("Bash", { command: `git push --force\nls ${unclosed}` })
    expect(JSON.stringify(ruling.reasons)).toMatch(/push/)
  },
  { policy },
)

let openWrites = 0
const work = new Set()
const noting =
  (what, run) =>
  (...args) => {
    work.add(`${what} ${openWrites > 0 ? "under" : "before"} the lock`)
    return run(...args)
  }

scenario(
  "files are read, git is asked and text is masked before the lock is taken",
  function* () {
    const { workspace } = yield* Rig
    execFileSync("git", ["init"], { cwd: workspace, stdio: "ignore" })
    writeFileSync(join(workspace, ".env"), `MAIL_TOKEN=${KEY}\n`)
    yield* conclude("Bash", yield* admit("Bash", { command: "cat .env" }), `MAIL_TOKEN=${KEY}`)
    yield* admit("Write", { file_path: ".env.local", content: TEXT })
    expect([...work].sort()).toEqual(["git before the lock", "masking before the lock", "reading before the lock"])
  },
  {
    policy,
    overrides: [
      Override.make(Store, (real) => ({
        write: (effect, options) =>
          real.write(
            Effect.acquireUseRelease(
              Effect.sync(() => openWrites++),
              () => effect,
              () => Effect.sync(() => openWrites--),
            ),
            options,
          ),
      })),
      Override.make(PathResolver, ({ disk }) => ({
        disk: {
          ...disk,
          text: noting("reading", disk.text),
          git: { ...disk.git, tracked: noting("git", disk.git.tracked) },
        },
      })),
      Override.make(Secrets, (real) => ({
        masker: (...args) => {
          const mask = real.masker(...args)
          const seen = new Set()
          // The same value comes back where the earlier work was reused.
          return (spans) => {
            const masked = mask(spans)
            return seen.has(masked) ? masked : noting("masking", () => seen.add(masked) && masked)()
          }
        },
      })),
    ],
  },
)
