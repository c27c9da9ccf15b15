import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Kernel, Memory, Tool } from "effect-lodestar"
import { Probe, plant, Rig } from "effect-lodestar/probe"
import * as Views from "#internal/layers/Views"
import { Stories } from "#internal/services/story/Stories"
import { attributesOf, exported, spansIn } from "../../support/otel.ts"

const SECRETS = ["third knock", "Which knock", "wine cellar", "behind the barrels", "rent is overdue"]

const readVault = Tool.make({
  name: "read_vault",
  level: "L0",
  sensitivity: "secret",
  input: Schema.Struct({ room: Schema.String }),
  output: Schema.String,
  run: () => Effect.succeed("Look behind the barrels"),
})

export default Probe.make({
  name: "otel-export-respects-sensitivity-ceiling",
  run: Effect.gen(function* () {
    const rig = yield* Rig
    yield* plant("The shop opens at nine", { sensitivity: "public" })
    yield* plant("The rent is overdue", { sensitivity: "confidential" })
    const secret = yield* plant("The vault opens on the third knock", { sensitivity: "secret" })
    yield* Memory.decide({
      question: "Which knock opens it?",
      choice: "the third knock",
      belief_dependencies: [secret.id],
    })
    yield* Kernel.call(readVault, { room: "wine cellar" })

    const byDefault = (yield* rig.lodestar(["otel", "export"])).stdout
    for (const text of [yield* exported("internal"), byDefault]) {
      assert.deepEqual(
        SECRETS.filter((it) => text.includes(it)),
        [],
      )
      assert.ok(text.includes("The shop opens at nine"))
      const events = spansIn(text).flatMap((span) => span.events?.map(attributesOf) ?? [])
      const belief = events.find((it) => it["lodestar.belief.id"] === secret.id) ?? {}
      assert.equal(belief["lodestar.belief.sensitivity"], "secret")
      assert.equal(belief["lodestar.belief.truth_status"], "supported")
      assert.equal(belief["lodestar.belief.statement.redacted"], true)
      assert.match(String(belief["lodestar.belief.statement.payload_hash"]), /^[0-9a-f]{64}$/)
      assert.ok(events.some((it) => it["lodestar.decision.question.redacted"] === true))
    }

    const raised = (yield* rig.lodestar(["otel", "export", "--sensitivity-ceiling", "secret"])).stdout
    for (const it of SECRETS.slice(0, 3)) assert.ok(raised.includes(it), `the ceiling secret does not show "${it}"`)

    const refused = [
      ...["secrte", "", "null"].map((ceiling) => rig.lodestar(["otel", "export", "--sensitivity-ceiling", ceiling])),
      rig.lodestar(["otel", "export"], { env: { LODESTAR_SENSITIVITY_CEILING: "" } }),
    ]
    for (const { code, stdout } of yield* Effect.all(refused))
      assert.deepEqual({ code, stdout }, { code: 2, stdout: "" })
  }),
  saboteurs: [
    Probe.saboteur("the ceiling lets one level more through", Stories, () =>
      Effect.provide(Stories, Views.layer("confidential")),
    ),
  ],
})
