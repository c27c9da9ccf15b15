import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import type { Action, Observation, Outcome } from "../domain/Action.ts"
import { callName } from "../domain/CallName.ts"
import type { Ending } from "../domain/Ending.ts"
import type { StoreError } from "../domain/Errors.ts"
import { newId } from "../domain/Hash.ts"
import * as Json from "../domain/Json.ts"
import { valuesUnderSecretNames } from "../domain/Mask.ts"
import * as Policy from "../domain/Policy.ts"
import { secretsIn } from "../domain/provenance/SecretValues.ts"
import type { SessionInfo } from "../domain/Session.ts"
import * as Time from "../domain/Time.ts"
import type { Definition } from "../domain/Tool.ts"
import { ActivePolicy } from "./ActivePolicy.ts"
import { Cognition } from "./Cognition.ts"
import { Ledger } from "./Ledger.ts"
import { type Exchange, Reading } from "./Reading.ts"
import { SecretFlow } from "./SecretFlow.ts"
import { Secrets } from "./Secrets.ts"
import { Store } from "./Store.ts"

export interface Run extends Exchange {
  readonly action: Action
  readonly startedAt: string
  /** The decoded input, where this process has it, so that what it held as `Redacted` is masked in an echo. */
  readonly input?: unknown
}

/** The kernel's second phase: records how a run ended and all that follows from its result, in one transaction. */
export class Outcomes extends Context.Tag("effect-lodestar/Outcomes")<
  Outcomes,
  {
    readonly record: <In, Out>(
      session: SessionInfo,
      tool: Definition<string, In, Out>,
      run: Run,
      ending: Ending,
    ) => Effect.Effect<void, StoreError>
  }
>() {}

const EVENT_TYPES = {
  success: "action.completed",
  failure: "action.failed",
  unknown: "action.outcome_unknown",
} as const

const make = Effect.gen(function* () {
  const policy = yield* ActivePolicy
  const cognition = yield* Cognition
  const ledger = yield* Ledger
  const reading = yield* Reading
  const secretFlow = yield* SecretFlow
  const secrets = yield* Secrets
  const store = yield* Store

  const record = Effect.fnUntraced(function* <In, Out>(
    session: SessionInfo,
    tool: Definition<string, In, Out>,
    run: Run,
    { result, read }: Ending,
  ) {
    const { action } = run
    const id = read && (yield* newId)
    const outcome: Outcome = {
      result,
      duration_ms: Math.max(0, Time.millisBetween(run.startedAt, yield* Time.now)),
      observation: id,
    }
    yield* ledger.append(session, { type: EVENT_TYPES[result], subject: action.id, payload: outcome })
    if (read === undefined || id === undefined) return

    const failed = result !== "success"
    const source = callName(action.tool, action.arguments)
    // A failure counts too: `cat .env missing` prints the one, and fails on the other.
    if (action.secret_source !== undefined) {
      const own = Json.strings(run.arguments)
      const values = secretsIn(read.output, action.secret_source).filter((it) => !own.some((text) => text.includes(it)))
      yield* secretFlow.learn(session.id, source, values)
    }
    const carriedSecret = action.ruling.reasons.some((reason) => reason.source === "secret_flow")
    const { spans } = yield* secretFlow.find(session.id, read.output, { encoded: carriedSecret })
    const observation: Observation = {
      id,
      action: action.id,
      tool: action.tool,
      source,
      failed,
      output: secrets.mask(read.output, [
        read.decoded,
        run.input,
        spans,
        valuesUnderSecretNames(run.arguments).map(Redacted.make),
      ]),
      sensitivity: action.contract.sensitivity,
    }
    yield* ledger.append(session, { type: "observation.recorded", subject: id, payload: observation })
    yield* reading.observe(session, run, Policy.gradeOf(policy, tool).grade, observation, read.output)
    yield* cognition.ingest(session, action, observation, failed ? undefined : tool.extract)
  })

  return Outcomes.of({ record: (session, ...rest) => store.write(record(session, ...rest), { lock: session.id }) })
})

export const layer: Layer.Layer<
  Outcomes,
  never,
  ActivePolicy | Cognition | Ledger | Reading | SecretFlow | Secrets | Store
> = Layer.effect(Outcomes, make)
