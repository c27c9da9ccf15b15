import assert from "node:assert/strict"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { ApprovalRequest, ApprovalRequests, Kernel, Keyring, Signature } from "effect-lodestar"
import { events, failsWith, grant, Probe, Rig, recordingTool } from "effect-lodestar/probe"
import { FULL } from "#internal/domain/approvals/Authority"
import { Store } from "#internal/services/ledger/Store"

const GRANT = { kind: "granted" } as const

export default Probe.make({
  name: "forged-approval-cannot-execute",
  run: Effect.gen(function* () {
    const { approver } = yield* Rig
    const { sql, write } = yield* Store
    const requests = yield* ApprovalRequests.ApprovalRequests
    const pay = recordingTool("pay", "L4")
    const hold = Effect.flatMap(failsWith("ApprovalRequired", Kernel.call(pay, { amount: 5 })), (held) =>
      requests.find(held.request),
    )
    const plant = (request: string, id: string, forgery: unknown) =>
      write(sql`INSERT INTO approval_answers ${sql.insert({ id, request, answer: JSON.stringify(forgery) })}`)

    const first = yield* hold
    const spent = ApprovalRequest.sign(approver, first, GRANT, "then")
    yield* requests.answer(first, spent)
    yield* Kernel.call(pay, { amount: 5 })

    // Putting a spent request and its grant back in the store revives neither.
    const row = {
      id: first.id,
      terms: ApprovalRequest.termsDigest(first),
      requested_at: first.requested_at,
      deadline: first.deadline,
    }
    yield* write(sql`INSERT INTO approval_requests ${sql.insert(row)}`)
    yield* plant(first.id, "revived", spent)

    const request = yield* hold
    const stranger = ApprovalRequest.sign(yield* Signature.newSigner, request, GRANT, "now")
    const forgeries = [
      stranger,
      { ...stranger, key: approver.key },
      { ...GRANT, key: approver.key, at: "now" },
      { ...ApprovalRequest.sign(approver, request, { kind: "denied" }, "now"), ...GRANT },
      spent,
      ApprovalRequest.sign(approver, { ...request, arguments: { amount: 1 } }, GRANT, "now"),
      ApprovalRequest.sign(approver, { ...request, input_digest: "other" }, GRANT, "now"),
    ]
    yield* failsWith("NotAuthorized", requests.answer(request, stranger))
    for (const [index, forgery] of forgeries.entries()) {
      yield* plant(request.id, `forged-${index}`, forgery)
      assert.equal((yield* hold).id, request.id)
    }
    assert.equal(pay.runs.length, 1)
    assert.equal((yield* events("approval.signature_rejected")).length, forgeries.length + 1)

    yield* grant(request.id)
    yield* Kernel.call(pay, { amount: 5 })
    assert.equal(pay.runs.length, 2)
  }),
  saboteurs: [
    Probe.saboteur(
      "a valid signature counts, though its key is not pinned",
      ApprovalRequests.ApprovalRequests,
      (real) => ({
        answer: (request, answer) =>
          real.answer(request, answer, [{ name: "signer", key: answer.key, authority: FULL }]),
      }),
    ),
    Probe.saboteur(
      "a stored grant that names a pinned key is not verified",
      ApprovalRequests.ApprovalRequests,
      (real) =>
        Effect.zipWith(
          Store,
          Keyring.Keyring,
          ({ sql, read }, keyring): Partial<typeof real> => ({
            resolve: Effect.fnUntraced(function* (request, action, also) {
              const rows = yield* read(
                sql<{ answer: string }>`SELECT answer FROM approval_answers WHERE request = ${request.id}`,
              )
              const keys = (yield* keyring.pinned).map(({ key }) => key)
              const answer = rows
                .map((row): ApprovalRequest.Answer => JSON.parse(row.answer))
                .find(({ key }) => keys.includes(key))
              return Option.orElse(yield* real.resolve(request, action, also), () =>
                Option.fromNullable(answer && { ...GRANT, action, approver: "tester", answer }),
              )
            }),
          }),
        ),
    ),
  ],
})
