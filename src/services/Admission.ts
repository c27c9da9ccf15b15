import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { Action } from "../domain/Action.ts"
import type { MaskedArgument } from "../domain/ApprovalRequest.ts"
import * as Contract from "../domain/Contract.ts"
import { PolicyDenied, type Refusal, type StoreError } from "../domain/Errors.ts"
import { newId } from "../domain/Hash.ts"
import * as Json from "../domain/Json.ts"
import * as Policy from "../domain/Policy.ts"
import type { Expectations, Precondition } from "../domain/Precondition.ts"
import { decisive, forAgent, forPerson } from "../domain/Ruling.ts"
import type { SessionInfo } from "../domain/Session.ts"
import type { Definition } from "../domain/Tool.ts"
import { ActivePolicy } from "./ActivePolicy.ts"
import { Approvals, type Granted, type WaitOptions } from "./Approvals.ts"
import { Arbiter } from "./Arbiter.ts"
import { Ledger } from "./Ledger.ts"
import { PathResolver } from "./PathResolver.ts"
import { PolicyGate } from "./PolicyGate.ts"
import { PreconditionChecker } from "./PreconditionChecker.ts"
import { Secrets } from "./Secrets.ts"
import { Store } from "./Store.ts"

export interface CallOptions<In> extends WaitOptions {
  /** Why the agent makes the call, for the record. */
  readonly intent?: string
  /** Stricter terms for this call. Looser ones have no effect. */
  readonly contract?: Contract.Terms
  /** Checked as well as the tool's own. */
  readonly preconditions?: ReadonlyArray<Precondition<In>>
  /** The id of the decision that the call carries out. */
  readonly decision?: string
}

/** A call that may run, once its intent is recorded. */
export interface Cleared<In> {
  readonly action: Action
  readonly input: In
  /** The input, encoded and unmasked. */
  readonly arguments: Json.Json
  readonly expected: Expectations
  readonly granted: Granted | undefined
}

/** The kernel's first phase: decode, gate, hold, recheck. Every refusal is recorded before it is returned. */
export class Admission extends Context.Tag("effect-lodestar/Admission")<
  Admission,
  {
    readonly clear: <In, Out>(
      session: SessionInfo,
      tool: Definition<string, In, Out>,
      raw: unknown,
      options: CallOptions<In>,
    ) => Effect.Effect<Cleared<In>, Refusal | StoreError>
  }
>() {}

const make = Effect.gen(function* () {
  const policy = yield* ActivePolicy
  const approvals = yield* Approvals
  const arbiter = yield* Arbiter
  const checker = yield* PreconditionChecker
  const gate = yield* PolicyGate
  const ledger = yield* Ledger
  const paths = yield* PathResolver
  const secrets = yield* Secrets
  const store = yield* Store

  const maskedArguments = (plain: Json.Json, masked: Json.Json): Array<MaskedArgument> => {
    const shown = new Set(Json.leaves(masked).map((leaf) => JSON.stringify(leaf)))
    return Json.leaves(plain)
      .filter((leaf) => !shown.has(JSON.stringify(leaf)))
      .map(({ path, value }) => ({
        argument: secrets.maskText(path.join(".")),
        length: String(value).length,
        origin: "unknown",
        fingerprint: secrets.fingerprint(String(value)),
      }))
  }

  const propose = Effect.fnUntraced(function* <In, Out>(
    session: SessionInfo,
    id: string,
    tool: Definition<string, In, Out>,
    call: { readonly input: In; readonly arguments: Json.Json },
    options: CallOptions<In>,
  ) {
    const graded = Policy.gradeOf(policy, tool)
    const contract = Contract.tighten(graded.contract, { sensitivity: session.sensitivity }, options.contract)
    const places = yield* paths.places(session.workspace, call.arguments)
    const trace = { untrusted_read: session.assumeUntrusted, targets: [] }
    const proposal = {
      id,
      tool: tool.name,
      arguments: secrets.mask(call.arguments, call.input),
      intent: options.intent,
      contract,
      trace,
      decisions: options.decision === undefined ? [] : [options.decision],
    }
    const signals = yield* arbiter.review(session, proposal)
    const ruling = yield* gate.decide(
      { tool: tool.name, parameters: tool.parameters, arguments: call.arguments, contract, places, trace },
      signals,
    )
    const action: Action = { ...proposal, policy_hash: policy.hash, ruling }
    yield* ledger.append(session, { type: "action.proposed", subject: id, payload: action })
    return action
  })

  const clear = Effect.fnUntraced(function* <In, Out>(
    session: SessionInfo,
    id: string,
    tool: Definition<string, In, Out>,
    raw: unknown,
    options: CallOptions<In>,
  ) {
    const input = yield* tool.decodeInput(raw)
    const call = { input, arguments: yield* tool.encodeInput(input) }
    const action = yield* store.write(propose(session, id, tool, call, options))
    const verdict = session.enforce ? action.ruling.verdict : "allow"
    const reasons = decisive(action.ruling)
    if (verdict !== action.ruling.verdict) {
      const fate = action.ruling.verdict === "hold" ? "held" : "denied"
      yield* Effect.logWarning(
        `NOT ENFORCED: ${tool.name} would have been ${fate}: ${reasons.map(forPerson).join("; ")}`,
      )
    }
    if (verdict === "deny") return yield* new PolicyDenied({ action: id, tool: tool.name, reasons: forAgent(reasons) })

    const checks = { tool: tool.name, input, preconditions: [...tool.preconditions, ...(options.preconditions ?? [])] }
    const expected = yield* checker.expect(checks)
    let granted: Granted | undefined
    if (verdict === "hold") {
      yield* ledger.append(session, { type: "action.pending_approval", subject: id, payload: {} })
      const hold = {
        action: id,
        tool: tool.name,
        arguments: action.arguments,
        input_digest: secrets.digest(Json.canonical([call.arguments, expected])),
        contract: action.contract,
        preconditions: secrets.mask(expected),
        policy_hash: policy.hash,
        authority: action.ruling.authority,
        reasons,
        targets: action.trace.targets,
        masked: maskedArguments(call.arguments, action.arguments),
      }
      granted = yield* approvals.obtain(session, hold, options)
    }
    yield* checker.recheck(checks, expected)
    return { action, ...call, expected, granted }
  })

  return Admission.of({
    clear: Effect.fnUntraced(function* (session, tool, raw, options) {
      const id = yield* newId
      const record = (type: string, payload: object) =>
        ledger.append(session, { type, subject: id, payload: { tool: tool.name, ...payload } })
      return yield* clear(session, id, tool, raw, options).pipe(
        Effect.tapError((error) =>
          error._tag === "StoreError" || error._tag === "ApprovalRequired"
            ? Effect.void
            : record("action.rejected", { refusal: error._tag, message: error.message }),
        ),
        Effect.onInterrupt(() => Effect.ignoreLogged(record("action.cancelled", {}))),
      )
    }),
  })
})

export const layer = Layer.effect(Admission, make)
