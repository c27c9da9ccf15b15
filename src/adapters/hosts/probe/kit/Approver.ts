import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as ApprovalRequest from "../../../../domain/approvals/ApprovalRequest.ts"
import { type Authority, FULL } from "../../../../domain/approvals/Authority.ts"
import * as Signature from "../../../../domain/shared/Signature.ts"
import * as Time from "../../../../domain/shared/Time.ts"
import { ApprovalRequests } from "../../../../services/approvals/ApprovalRequests.ts"
import { Keyring } from "../../../../services/approvals/Keyring.ts"
import { Rig } from "../Rig.ts"

/** Waits until a request is open. */
export const nextRequest = Effect.flatMap(ApprovalRequests, (requests) => requests.pending).pipe(
  Effect.flatMap(([request]) => Effect.fromNullable(request)),
  Effect.retry(Schedule.spaced("20 millis").pipe(Schedule.upTo("10 seconds"))),
)

/** Answers a request as a person would, by default with the rig's pinned key. */
export const answer = Effect.fnUntraced(function* (
  id: string,
  choice: ApprovalRequest.Choice,
  signer?: Signature.Signer,
) {
  const requests = yield* ApprovalRequests
  const request = yield* requests.find(id)
  const key = signer ?? (yield* Rig).approver
  return yield* requests.answer(request, ApprovalRequest.sign(key, request, choice, yield* Time.now))
})

export const grant = (id: string, signer?: Signature.Signer) => answer(id, { kind: "granted" }, signer)

/** A further key, pinned by the rig's own with this authority. */
export const pinApprover = Effect.fnUntraced(function* (name: string, authority: Partial<Authority>) {
  const signer = yield* Signature.newSigner
  yield* (yield* Keyring).pin({ name, key: signer.key, authority: { ...FULL, ...authority } }, (yield* Rig).approver)
  return signer
})
