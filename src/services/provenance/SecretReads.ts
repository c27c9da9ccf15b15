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
import { once } from "../../domain/shared/Memo.ts"
import { PathResolver } from "../kernel/PathResolver.ts"
import { Secrets } from "../ledger/Secrets.ts"
import { ActivePolicy } from "../policy/ActivePolicy.ts"
import { type Flow, PROMPT, SecretFlow } from "./SecretFlow.ts"
import { ValueIndex } from "./ValueIndex.ts"

type Proposed = Reads.Call & { readonly id: string }
type Call = Reads.Call & { readonly action: Action }

/** Tells the sentinel which secrets a read involves. `undefined` if that cannot be told. */
type Fingerprints = ReadonlyArray<string> | undefined

export interface Carried extends Flow {
  /** The call only stores a key from the prompt in an ignored `.env`, which the user need not have named. */
  readonly storesUsersKey: boolean
}

/** What to mask. Run it under the write lock, as a parallel call may have learnt a secret. */
type Spans = Effect.Effect<Flow["spans"], StoreError>

/**
 * What the kernel does about secrets at each step of a call. Call each of these before the store is locked. It does the
 * slow work, and gives back the part that belongs in the step's transaction.
 */
export interface SecretReads {
  /** For the proposal: what to mask in a call as things stand now, and then why the secrets that it carries hold it. */
  readonly carried: (
    session: SessionInfo,
    call: Proposed,
  ) => Effect.Effect<
    { readonly spans: Flow["spans"]; readonly judge: (contract: Contract) => Effect.Effect<Carried, StoreError> },
    StoreError
  >
  /** For the intent: counts a secret as read from now on, in case the result is never recorded. */
  readonly before: (
    session: SessionInfo,
    call: Reads.Call,
    readsSecret: boolean,
  ) => (action: Action) => Effect.Effect<Fingerprints, StoreError>
  /** For the result: learns the secrets in it, and says what to mask in it. `settle` notes that it is on record. */
  readonly after: (
    session: SessionInfo,
    call: Call,
    output: Json.Json,
  ) => Effect.Effect<
    { readonly spans: Spans; readonly fingerprints: Fingerprints; readonly settle: Effect.Effect<void, StoreError> },
    StoreError
  >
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

  /** The words that look like a key, and that the session has not seen anywhere. */
  const unexplained = (session: SessionInfo, call: Proposed): Effect.Effect<Array<Reads.Suspect>, StoreError> => {
    const suspects = Reads.suspectsIn(call)
    const keys = suspects.flatMap((it) => it.keys)
    return Effect.map(valueIndex.find(session.id, keys), (found) => {
      const isSeen = (key: Key): boolean =>
        found(key, "user") !== undefined || (found(key, "text") !== undefined && found(key, "written") === undefined)
      return suspects.filter((it) => !it.keys.some(isSeen))
    })
  }

  return {
    carried: Effect.fnUntraced(function* (session, call) {
      const findKnown = flow.find(session.id, call.arguments, { encoded: true })
      const findSuspects = once(() => unexplained(session, call))
      const inspect = Effect.gen(function* () {
        const known = yield* findKnown
        const suspects = known.unrecorded === undefined ? [] : yield* findSuspects()
        return { known, suspects, spans: [...known.spans, ...suspects.map(({ word }) => Redacted.make(word))] }
      })
      const writesOnlySecretFiles = once(() => Reads.writesOnlySecretFiles(call, disk))
      const early = yield* inspect
      // It asks git.
      if (early.known.reasons.length > 0) writesOnlySecretFiles()

      const judge = Effect.fnUntraced(function* (contract: Contract) {
        const { known, suspects, spans } = yield* inspect
        const isCarried = known.reasons.length > 0 && contract.level !== "L0"
        const isStored = isCarried && writesOnlySecretFiles()
        const isUsers = known.reasons.some(({ message }) => message.endsWith(PROMPT))
        // So that printing a word and reading it back does not explain it.
        const keys = suspects.flatMap((it) => it.keys)
        yield* valueIndex.add(session.id, "written", call.id, keys)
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
          spans,
        }
      })
      return { spans: early.spans, judge }
    }),

    before: (session, call, readsSecret) => {
      const onDisk = once(() => Reads.secretsOnDisk(call, document.secrets?.paths ?? [], disk))
      if (readsSecret) onDisk()
      return Effect.fnUntraced(function* (action) {
        if (action.secret_source === undefined) return undefined
        yield* flow.expect(session.id, action.id, callName(action.tool, action.arguments))
        const values = yield* learn(session, { ...call, action }, onDisk())
        return values.length === 0 ? undefined : fingerprintsOf(session, action, values)
      })
    },

    after: Effect.fnUntraced(function* (session, call, output) {
      const { action } = call
      let fingerprints: Fingerprints
      // A failure counts too: `cat .env missing` prints the one, and fails on the other.
      if (action.secret_source !== undefined) {
        // This commits ahead of the result. Knowing a secret early can only hold more calls.
        const values = yield* learn(session, call, secretsIn(output, action.secret_source))
        // A call that changes files may have copied the secret, and output in an unknown form may be the secret.
        const isInDoubt = values.length === 0 && !(action.contract.level === "L0" && Reads.showsNoSecret(output))
        fingerprints = fingerprintsOf(
          session,
          action,
          isInDoubt ? [Json.canonical([action.arguments, output])] : values,
        )
      }
      const echoes = Reads.echoesIn(output, action.arguments, fingerprint).map((it) => Redacted.make(it))
      const carriedSecret = action.ruling.reasons.some((reason) => reason.source === "secret_flow")
      return {
        spans: Effect.map(flow.find(session.id, output, { encoded: carriedSecret }), (it) => [...it.spans, ...echoes]),
        fingerprints,
        settle: action.secret_source === undefined ? Effect.void : flow.settle(session.id, action.id),
      }
    }),
  }
})
