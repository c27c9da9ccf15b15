import { describe, expect } from "@effect/vitest"
import { Effect, Exit, Schema } from "effect"
import { Kernel, Ledger, Tool } from "effect-lodestar"
import { scenario } from "../support/scenario.ts"

const tool = (name, level) => Tool.define({ name, level, input: Schema.Struct({}), output: Schema.String })
const [read, push, deploy, wipe, edit] = [
  tool("read", "L0"),
  tool("push", "L4"),
  tool("deploy", "L4"),
  tool("wipe", "L5"),
  tool("edit", "L3"),
]
const policy = { extends: "strict", rules: [{ tool: "deploy", then: "hold", authority: { scope: "production" } }] }

const admit = (definition, options) => Effect.flatMap(Kernel.Kernel, (kernel) => kernel.admit(definition, {}, options))
const refusal = (definition, options) => Effect.map(Effect.flip(admit(definition, options)), ({ _tag }) => _tag)
const about = (id) => Effect.flatMap(Ledger.Ledger, (ledger) => ledger.about(id))

describe("Kernel.admit", () => {
  scenario(
    "with `ask` hands a hold to the host, and takes a result as the user's yes, once",
    function* () {
      const kernel = yield* Kernel.Kernel
      const { id, asked, call } = yield* admit(push, { ask: true, call: "toolu_1" })
      expect([asked, call, (yield* about(id)).at(-1).type]).toEqual([true, "toolu_1", "action.asked"])
      yield* kernel.conclude(push, id, Exit.succeed("done"))
      const approvals = (yield* about(id)).filter(({ type }) => type === "action.approved")
      expect(approvals.map(({ payload }) => payload)).toEqual([{ enforced: true, asked: true }])
      expect((yield* Effect.flip(kernel.conclude(push, id, Exit.succeed("again"))))._tag).toBe("WrongPhase")
    },
    { policy },
  )

  scenario(
    "with `ask` asks about nothing else",
    function* () {
      expect((yield* admit(read, { ask: true })).asked).toBe(false)
      expect(yield* refusal(push, { ask: false })).toBe("ApprovalRequired")
      expect(yield* refusal(deploy, { ask: true })).toBe("ApprovalRequired")
      expect(yield* refusal(wipe, { ask: true })).toBe("PolicyDenied")
    },
    { policy },
  )

  scenario(
    "with `readsText` counts the result as read before it is there, unless the call is refused",
    function* () {
      yield* admit(read)
      yield* refusal(wipe, { readsText: true })
      expect((yield* admit(edit, { readsText: true })).ruling.verdict).toBe("allow")
      expect(yield* refusal(edit)).toBe("ApprovalRequired")
    },
    { policy },
  )
})
