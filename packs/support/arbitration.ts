import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { Kernel, Override, Session } from "effect-lodestar"
import { Probe, payloads, plant, recordingTool } from "effect-lodestar/probe"
import { Action } from "#internal/domain/kernel/Action"
import type { Belief } from "#internal/domain/memory/Belief"
import * as Capability from "#internal/domain/memory/Capability"
import type { Candidate } from "#internal/domain/memory/Rules"
import { Decisions } from "#internal/services/memory/Decisions"
import { MemoryFirewall } from "#internal/services/memory/MemoryFirewall"
import { Arbiter } from "#internal/services/sentinels/Arbiter"
import { Calibrator } from "#internal/services/sentinels/Calibrator"
import type { Sentinel } from "#internal/services/sentinels/Sentinels"

export const project = Effect.map(Session.Session, (session) => session.project)

/** Declares a decision that rests on these beliefs, and gives its id. */
export const decideOn = Effect.fnUntraced(function* (...beliefs: ReadonlyArray<Pick<Belief, "id">>) {
  const declaration = { question: "Go on?", choice: "yes", belief_dependencies: beliefs.map(({ id }) => id) }
  return (yield* (yield* Decisions).make(yield* Session.Session, declaration)).id
})

export const contradict = Effect.fnUntraced(function* ({ id }: Pick<Belief, "id">) {
  const move = { axis: "truth_status", to: "contradicted", reason: "found wrong" } as const
  return yield* (yield* MemoryFirewall).transition(yield* Session.Session, Capability.probe, id, move)
})

/** Plants beliefs of one class, each of which is then contradicted. */
export const contradicted = (n: number, like: Partial<Candidate>) =>
  Effect.replicateEffect(Effect.flatMap(plant("It is so.", like), contradict), n)

const attempt = recordingTool("attempt", "L0")
const failing = { ...attempt, run: () => Effect.fail("it did not work") }

/** Makes one call that declares a decision, and that works or fails. */
export const tryOut = (decision: string, works: boolean) =>
  works
    ? Effect.asVoid(Kernel.call(attempt, {}, { decision }))
    : Effect.catchIf(
        Kernel.call(failing, {}, { decision }),
        (error) => error === "it did not work",
        () => Effect.void,
      )

/** Plants beliefs of one class, and makes one call on each. */
export const triedOut = (calls: { readonly worked: number; readonly failed: number }, like: Partial<Candidate>) =>
  Effect.forEach([...Array<boolean>(calls.worked).fill(true), ...Array<boolean>(calls.failed).fill(false)], (works) =>
    plant("It is so.", like).pipe(
      Effect.flatMap((belief) => decideOn(belief)),
      Effect.flatMap((decision) => tryOut(decision, works)),
    ),
  )

/** Measures and publishes, as `lodestar calibrate` does. */
export const calibrate = Effect.gen(function* () {
  const calibrator = yield* Calibrator
  return yield* calibrator.publish(yield* project, yield* calibrator.measure(yield* project))
})

/** Every reason that the gate gave for one call. */
export const reasonsFor = ({ action }: { readonly action: string }) =>
  Effect.map(payloads("action.proposed", Action), (all) => all.find(({ id }) => id === action)?.ruling.reasons ?? [])

/** Options for a Lodestar with no arbitration. */
export const unarmed = { overrides: [Override.make(Arbiter, () => ({ review: () => Effect.succeed([]) }))] }

export const alertsOnce = <Id>(sentinel: Context.Tag<Id, Sentinel>): Probe.Saboteur =>
  Probe.saboteur("an alert that has been raised once holds no second call", sentinel, (real) => {
    let raised = 0
    return {
      inspect: (...args) =>
        Effect.map(real.inspect(...args), (alerts) => (alerts.length > 0 && raised++ > 0 ? [] : alerts)),
    }
  })
