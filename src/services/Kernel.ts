import * as Cause from "effect/Cause"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { Action, type Observation, type Outcome } from "../domain/Action.ts"
import * as Approval from "../domain/Approval.ts"
import { callName } from "../domain/CallName.ts"
import { Level } from "../domain/Contract.ts"
import {
  type InvalidApproval,
  type InvalidOutput,
  messageOf,
  OutcomeUnknown,
  type Refusal,
  type StoreError,
  WrongPhase,
} from "../domain/Errors.ts"
import { digest, newId } from "../domain/Hash.ts"
import * as Json from "../domain/Json.ts"
import type { SessionInfo } from "../domain/Session.ts"
import * as Time from "../domain/Time.ts"
import type { Definition, Tool } from "../domain/Tool.ts"
import { Admission, type CallOptions, type Cleared } from "./Admission.ts"
import { Cognition } from "./Cognition.ts"
import { Ledger } from "./Ledger.ts"
import { Secrets } from "./Secrets.ts"
import { Session } from "./Session.ts"
import { Store } from "./Store.ts"

export type { CallOptions }

/** What a governed call can fail with, besides the tool's own errors. */
export type KernelError = Refusal | InvalidApproval | InvalidOutput | OutcomeUnknown | StoreError

/**
 * The one pipeline that every host uses. A tool runs only after its intent is committed, so if the gate, a sentinel,
 * a precondition or the ledger fails, it does not run. Calls may be concurrent.
 *
 * @effect-expect-leaking Session
 */
export class Kernel extends Context.Tag("effect-lodestar/Kernel")<
  Kernel,
  {
    /** Decodes the arguments, governs the call, and runs the tool. Interrupting it stops the tool, and is recorded. */
    readonly call: <Name extends string, In, Out, Err, R>(
      tool: Tool<Name, In, Out, Err, R>,
      input: unknown,
      options?: CallOptions<NoInfer<In>>,
    ) => Effect.Effect<Out, Err | KernelError, Exclude<R, Approval.Approval<Name>> | Session>
    /** The half of `call` before the tool runs, for a host that does not run tools itself. */
    readonly admit: <In, Out>(
      tool: Definition<string, In, Out>,
      input: unknown,
      options?: CallOptions<NoInfer<In>>,
    ) => Effect.Effect<Action, Refusal | StoreError, Session>
    /** The half after it, once for each admitted action. It may be called from another process. */
    readonly conclude: <In, Out>(
      tool: Definition<string, In, Out>,
      action: string,
      exit: Exit.Exit<NoInfer<Out>, unknown>,
    ) => Effect.Effect<void, WrongPhase | InvalidOutput | StoreError, Session>
  }
>() {}

const ENDINGS = { success: "action.completed", failure: "action.failed", unknown: "action.outcome_unknown" } as const

/** How a run ended, and what the agent gets to read of it. */
interface Ending {
  readonly result: Outcome["result"]
  readonly read?: { readonly output: Json.Json; readonly decoded: unknown }
  readonly invalid?: InvalidOutput
}

const failureEnding = (error: unknown): Ending => {
  const fields = Either.getOrNull(Json.approximate(error))
  const output = Json.isObject(fields) ? { ...fields, message: messageOf(error) } : messageOf(error)
  return {
    result: Predicate.isTagged(error, "OutcomeUnknown") ? "unknown" : "failure",
    read: { output, decoded: error },
  }
}

const endingOf = <In, Out>(tool: Definition<string, In, Out>, exit: Exit.Exit<Out, unknown>): Effect.Effect<Ending> => {
  if (Exit.isFailure(exit)) {
    return Effect.succeed(
      Cause.isInterruptedOnly(exit.cause) ? { result: "unknown" } : failureEnding(Cause.squash(exit.cause)),
    )
  }
  return Effect.match(tool.encodeOutput(exit.value), {
    onSuccess: (output): Ending => ({ result: "success", read: { output, decoded: exit.value } }),
    onFailure: (invalid): Ending => ({ ...failureEnding(invalid), invalid }),
  })
}

const make = Effect.gen(function* () {
  const admission = yield* Admission
  const cognition = yield* Cognition
  const ledger = yield* Ledger
  const secrets = yield* Secrets
  const store = yield* Store

  const recordIntent = <In>(session: SessionInfo, { action, expected, granted }: Cleared<In>) =>
    store.write(
      ledger.append(session, {
        type: "action.approved",
        subject: action.id,
        payload: { enforced: session.enforce, preconditions: expected, ...granted },
      }),
      { durable: Level.atLeast(action.contract.level, "L3") },
    )

  const recordEnding = Effect.fnUntraced(function* <In, Out>(
    session: SessionInfo,
    tool: Definition<string, In, Out>,
    action: Action,
    startedAt: string,
    { result, read }: Ending,
  ) {
    const observation: Observation | undefined = read && {
      id: yield* newId,
      action: action.id,
      tool: action.tool,
      source: callName(action.tool, action.arguments),
      failed: result !== "success",
      output: secrets.mask(read.output, read.decoded),
      sensitivity: action.contract.sensitivity,
    }
    const outcome: Outcome = {
      result,
      duration_ms: Time.millisBetween(startedAt, yield* Time.now),
      observation: observation?.id,
    }
    yield* ledger.append(session, { type: ENDINGS[result], subject: action.id, payload: outcome })
    if (observation === undefined) return
    yield* ledger.append(session, { type: "observation.recorded", subject: observation.id, payload: observation })
    yield* cognition.ingest(session, action, observation, observation.failed ? undefined : tool.extract)
  })

  const call: Kernel["Type"]["call"] = (tool, raw, options = {}) =>
    Effect.uninterruptibleMask(
      Effect.fnUntraced(function* (restore) {
        const session = yield* Session
        const { definition } = tool
        const cleared = yield* restore(admission.clear(session, definition, raw, options))
        const intent = yield* recordIntent(session, cleared)
        const approved = Approval.provide(
          Effect.suspend(() => tool.run(cleared.input)),
          {
            tool: definition,
            inputDigest: digest(cleared.arguments),
            invocation: { action: cleared.action.id, session: session.id, expected: cleared.expected },
          },
        )
        const exit = yield* Effect.exit(restore(approved))
        const ending = yield* endingOf(definition, exit)
        yield* Effect.mapError(
          store.write(recordEnding(session, definition, cleared.action, intent.at, ending)),
          ({ message }) =>
            new OutcomeUnknown({
              tool: definition.name,
              problem: `it ran, but its result could not be recorded. ${message}`,
            }),
        )
        return yield* ending.invalid === undefined ? exit : Effect.fail(ending.invalid)
      }),
    ).pipe(
      Effect.withSpan("Kernel.call", {
        attributes: { "lodestar.tool": tool.definition.name },
        captureStackTrace: false,
      }),
    )

  const admit: Kernel["Type"]["admit"] = Effect.fnUntraced(function* (tool, raw, options = {}) {
    const session = yield* Session
    const cleared = yield* admission.clear(session, tool, raw, options)
    yield* recordIntent(session, cleared)
    return cleared.action
  })

  const conclude: Kernel["Type"]["conclude"] = Effect.fnUntraced(function* (tool, id, exit) {
    const session = yield* Session
    const ending = yield* endingOf(tool, exit)
    yield* store.write(
      Effect.gen(function* () {
        const history = (yield* ledger.about(id))
          .filter((event) => event.session === session.id)
          .sort((a, b) => a.seq - b.seq)
        const last = history.findLast(({ type }) => type.startsWith("action."))
        const wrong = (phase: string): WrongPhase => new WrongPhase({ action: id, tool: tool.name, phase })
        if (last?.type !== "action.approved") return yield* wrong(last?.type.replace("action.", "") ?? "unknown here")
        const action = yield* Schema.decodeUnknown(Action)(
          history.find(({ type }) => type === "action.proposed")?.payload,
        )
        if (action.tool !== tool.name) return yield* wrong(`a call of ${action.tool}`)
        yield* recordEnding(session, tool, action, last.at, ending)
      }),
    )
    if (ending.invalid !== undefined) return yield* ending.invalid
  })

  return Kernel.of({ call, admit, conclude })
})

export const layer: Layer.Layer<Kernel, never, Admission | Cognition | Ledger | Secrets | Store> = Layer.effect(
  Kernel,
  make,
)

/** `Kernel.call`, without fetching the service first. */
export const call = <Name extends string, In, Out, Err, R>(
  tool: Tool<Name, In, Out, Err, R>,
  input: unknown,
  options?: CallOptions<NoInfer<In>>,
): Effect.Effect<Out, Err | KernelError, Exclude<R, Approval.Approval<Name>> | Kernel | Session> =>
  Effect.flatMap(Kernel, (kernel) => kernel.call(tool, input, options))
