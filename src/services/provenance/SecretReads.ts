import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type { Action } from "../../domain/kernel/Action.ts"
import { callName } from "../../domain/kernel/CallName.ts"
import type { Contract } from "../../domain/kernel/Contract.ts"
import type { SessionInfo } from "../../domain/kernel/Session.ts"
import type { Reason } from "../../domain/policy/Ruling.ts"
import * as Reads from "../../domain/provenance/SecretReads.ts"
import { secretsIn } from "../../domain/provenance/SecretValues.ts"
import type { Key } from "../../domain/provenance/Values.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import * as Json from "../../domain/shared/Json.ts"
import { PathResolver } from "../kernel/PathResolver.ts"
import { Secrets } from "../ledger/Secrets.ts"
import { ActivePolicy } from "../policy/ActivePolicy.ts"
import { type Flow, PROMPT, SecretFlow } from "./SecretFlow.ts"
import { ValueIndex } from "./ValueIndex.ts"

type Proposed = Reads.Call & { readonly id: string }
type Call = Reads.Call & { readonly action: Action }

/** Tells the sentinel which secrets a read involves. `undefined` if that cannot be told. */
type Fingerprints = ReadonlyArray<string> | undefined

interface Carried extends Flow {
  /** The call only stores a key from the prompt in an ignored `.env`, which the user need not have named. */
  readonly storesUsersKey: boolean
}

/** What the kernel does about secrets at each step of a call. */
export interface SecretReads {
  /** At the proposal: why the secrets that a call carries hold it, and what to mask in it. */
  readonly carried: (session: SessionInfo, call: Proposed, contract: Contract) => Effect.Effect<Carried, StoreError>
  /** At the intent: counts a secret as read from now on, in case the result is never recorded. */
  readonly before: (session: SessionInfo, call: Call) => Effect.Effect<Fingerprints, StoreError>
  /** At the result: learns the secrets in it, and says what to mask in it. */
  readonly after: (
    session: SessionInfo,
    call: Call,
    output: Json.Json,
  ) => Effect.Effect<{ readonly spans: Flow["spans"]; readonly fingerprints: Fingerprints }, StoreError>
}

export type Needs = ActivePolicy | PathResolver | SecretFlow | Secrets | ValueIndex

/** A read of more secrets than this always counts as new. */
const MOST_FINGERPRINTS = 64

export const make: Effect.Effect<SecretReads, never, Needs> = Effect.gen(function* () {
  const { document } = yield* ActivePolicy
  const { disk } = yield* PathResolver
  const flow = yield* SecretFlow
  const { fingerprint } = yield* Secrets
  const valueIndex = yield* ValueIndex

  /** What the agent wrote itself, such as the word that it searched for, is no secret from it. */
  const learn = (session: SessionInfo, { action, arguments: args }: Call, found: ReadonlyArray<string>) => {
    const own = Json.strings(args)
    const values = [...new Set(found)].filter((it) => !own.some((text) => text.includes(it)))
    return Effect.as(flow.learn(session.id, callName(action.tool, action.arguments), values), values)
  }

  /** A marked source is secret in more than its values, and so is every result of a secret session. */
  const fingerprintsOf = (session: SessionInfo, action: Action, values: ReadonlyArray<string>): Fingerprints =>
    action.secret_source === "usual" && session.sensitivity !== "secret" && values.length <= MOST_FINGERPRINTS
      ? values.map(fingerprint)
      : undefined

  const unexplained = Effect.fnUntraced(function* (session: SessionInfo, call: Proposed) {
    const suspects = Reads.suspectsIn(call)
    const found = yield* valueIndex.find(
      session.id,
      suspects.flatMap(({ keys }) => keys),
    )
    const isSeen = (key: Key): boolean =>
      found(key, "user") !== undefined || (found(key, "text") !== undefined && found(key, "written") === undefined)
    const unseen = suspects.filter(({ keys }) => !keys.some(isSeen))
    // So that printing a word and reading it back does not explain it.
    yield* valueIndex.add(
      session.id,
      "written",
      call.id,
      unseen.flatMap(({ keys }) => keys),
    )
    return unseen
  })

  return {
    carried: Effect.fnUntraced(function* (session, call, contract) {
      const known = yield* flow.find(session.id, call.arguments, { encoded: true })
      const isCarried = known.reasons.length > 0 && contract.level !== "L0"
      const isStored = isCarried && Reads.writesOnlySecretFiles(call, disk)
      const isUsers = known.reasons.some(({ message }) => message.endsWith(PROMPT))
      const suspects = known.unrecorded === undefined ? [] : yield* unexplained(session, call)
      // The user may have declined that read, so a mere suspect holds only a call that leaves the machine.
      const [suspect] = contract.blast_radius === "external" && known.reasons.length === 0 ? suspects : []
      const doubts = (suspect === undefined ? [] : [suspect]).map(
        ({ field }): Reason => ({
          source: "secret_flow",
          verdict: "hold",
          message: `${field || "an argument"} may carry a secret from ${known.unrecorded}, whose result was not recorded`,
        }),
      )
      return {
        reasons: [...(isCarried && !isStored ? known.reasons : []), ...doubts],
        storesUsersKey: isStored && isUsers && Reads.onlySetsLocalVariables(call),
        spans: [...known.spans, ...suspects.map(({ word }) => Redacted.make(word))],
      }
    }),

    before: Effect.fnUntraced(function* (session, call) {
      const { action } = call
      if (action.secret_source === undefined) return undefined
      yield* flow.expect(session.id, action.id, callName(action.tool, action.arguments))
      const values = yield* learn(session, call, Reads.secretsOnDisk(call, document.secrets?.paths ?? [], disk))
      return values.length === 0 ? undefined : fingerprintsOf(session, action, values)
    }),

    after: Effect.fnUntraced(function* (session, call, output) {
      const { action } = call
      let fingerprints: Fingerprints
      // A failure counts too: `cat .env missing` prints the one, and fails on the other.
      if (action.secret_source !== undefined) {
        const values = yield* learn(session, call, secretsIn(output, action.secret_source))
        yield* flow.settle(session.id, action.id)
        // A call that changes files may have copied the secret, and output in an unknown form may be the secret.
        const isInDoubt = values.length === 0 && !(action.contract.level === "L0" && Reads.showsNoSecret(output))
        fingerprints = fingerprintsOf(
          session,
          action,
          isInDoubt ? [Json.canonical([action.arguments, output])] : values,
        )
      }
      const echoes = Reads.echoesIn(output, action.arguments, fingerprint)
      const carriedSecret = action.ruling.reasons.some((reason) => reason.source === "secret_flow")
      const { spans } = yield* flow.find(session.id, output, { encoded: carriedSecret })
      return { spans: [...spans, ...echoes.map((it) => Redacted.make(it))], fingerprints }
    }),
  }
})
