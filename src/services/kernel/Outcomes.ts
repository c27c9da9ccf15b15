import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Redacted from "effect/Redacted"
import type { Action, Observation, Outcome } from "../../domain/kernel/Action.ts"
import { callName } from "../../domain/kernel/CallName.ts"
import type { RunResult } from "../../domain/kernel/RunResult.ts"
import type { SessionInfo } from "../../domain/kernel/Session.ts"
import type { Definition } from "../../domain/kernel/Tool.ts"
import * as Policy from "../../domain/policy/Policy.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { newId } from "../../domain/shared/Hash.ts"
import { valuesUnderSecretNames } from "../../domain/shared/Mask.ts"
import * as Time from "../../domain/shared/Time.ts"
import { Ledger } from "../ledger/Ledger.ts"
import { Secrets } from "../ledger/Secrets.ts"
import { Store } from "../ledger/Store.ts"
import { Cognition } from "../memory/Cognition.ts"
import { ActivePolicy } from "../policy/ActivePolicy.ts"
import * as SecretReads from "../provenance/SecretReads.ts"
import { type Exchange, SessionHistory } from "../provenance/SessionHistory.ts"
import * as CallLog from "./CallLog.ts"
import { SessionFacts } from "./SessionFacts.ts"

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
      ending: RunResult,
    ) => Effect.Effect<void, StoreError>
  }
>() {}

const PHASES = { success: "completed", failure: "failed", unknown: "outcome_unknown" } as const

const make = Effect.gen(function* () {
  const policy = yield* ActivePolicy
  const cognition = yield* Cognition
  const facts = yield* SessionFacts
  const ledger = yield* Ledger
  const log = yield* CallLog.make
  const history = yield* SessionHistory
  const secretReads = yield* SecretReads.make
  const secrets = yield* Secrets
  const store = yield* Store

  const record = Effect.fnUntraced(function* <In, Out>(
    session: SessionInfo,
    tool: Definition<string, In, Out>,
    run: Run,
    { result, read }: RunResult,
  ) {
    const { action } = run
    const id = read && (yield* newId)
    const outcome: Outcome = {
      result,
      duration_ms: Math.max(0, Time.millisBetween(run.startedAt, yield* Time.now)),
      observation: id,
    }
    yield* log.append(session, action.id, { phase: PHASES[result], payload: outcome })
    yield* facts.noteCreated(session, action)
    if (read === undefined || id === undefined) return

    const failed = result !== "success"
    const source = callName(action.tool, action.arguments)
    const { spans, fingerprints } = yield* secretReads.after(session, run, read.output)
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
      fingerprints,
    }
    yield* ledger.append(session, { type: "observation.recorded", subject: id, payload: observation })
    yield* history.observe(session, run, Policy.gradeOf(policy, tool).grade, observation, read.output)
    yield* cognition.ingest(session, action, observation, failed ? undefined : tool.extract)
  })

  return Outcomes.of({ record: (session, ...rest) => store.write(record(session, ...rest), { lock: session.id }) })
})

export const layer: Layer.Layer<
  Outcomes,
  never,
  ActivePolicy | Cognition | Ledger | SessionHistory | SecretReads.Needs | Secrets | SessionFacts | Store
> = Layer.effect(Outcomes, make)
