import assert from "node:assert/strict"
import * as Chunk from "effect/Chunk"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import {
  ApprovalRequest,
  ApprovalRequests,
  Authority,
  type Event,
  Keyring,
  Ledger,
  Signature,
  Tool,
} from "effect-lodestar"
import { Rig } from "effect-lodestar/probe"
import * as Time from "#internal/domain/Time"

const Input = Schema.Record({ key: Schema.String, value: Schema.Unknown })
type Input = typeof Input.Type

/** A tool that returns its arguments, and lists the calls that really ran. */
export const recordingTool = (
  name: string,
  level: Tool.Definition["grade"]["level"],
  more: Partial<Tool.Description<string, Input, Input, Input, Input>> = {},
) => {
  const runs: Array<Input> = []
  const run = (input: Input) =>
    Effect.as(
      Effect.sync(() => runs.push(input)),
      input,
    )
  return { ...Tool.make({ name, level, input: Input, output: Input, ...more, run }), runs }
}

/** Gives the error, which must have this tag. */
export const failsWith = <A, E, R, const Tag extends string>(tag: Tag, effect: Effect.Effect<A, E, R>) =>
  Effect.matchEffect(effect, {
    onSuccess: () => Effect.sync(() => assert.fail(`expected ${tag}, but it succeeded`)),
    onFailure: (error) =>
      Effect.sync(() => {
        assert.equal((error as { _tag?: string })._tag, tag, `expected ${tag}, but got ${error}`)
        return error as Extract<E, { _tag: Tag }>
      }),
  })

export const events = (type?: string): Effect.Effect<Array<Event>, unknown, Ledger.Ledger> =>
  Effect.flatMap(Ledger.Ledger, (ledger) => Stream.runCollect(ledger.events())).pipe(
    Effect.map((all) => Chunk.toArray(all).filter((event) => type === undefined || event.type === type)),
  )

export const eventTypes = Effect.map(events(), (all) => all.map((event) => event.type))

/** The payloads of the events of one type, decoded. */
export const payloads = <A, I>(type: string, schema: Schema.Schema<A, I>) =>
  Effect.flatMap(
    events(type),
    Effect.forEach((event) => Schema.decodeUnknown(schema)(event.payload)),
  )

/** Waits until a request is open. */
export const nextRequest = Effect.flatMap(ApprovalRequests.ApprovalRequests, (requests) => requests.pending).pipe(
  Effect.flatMap(([request]) => Effect.fromNullable(request)),
  Effect.retry(Schedule.spaced("20 millis").pipe(Schedule.upTo("10 seconds"))),
)

/** Answers a request as a person would, by default with the rig's pinned key. */
export const answer = Effect.fnUntraced(function* (
  id: string,
  choice: ApprovalRequest.Choice,
  signer?: Signature.Signer,
) {
  const requests = yield* ApprovalRequests.ApprovalRequests
  const request = yield* requests.find(id)
  const key = signer ?? (yield* Rig).approver
  return yield* requests.answer(request, ApprovalRequest.sign(key, request, choice, yield* Time.now))
})

export const grant = (id: string, signer?: Signature.Signer) => answer(id, { kind: "granted" }, signer)

/** A further key, pinned by the rig's own with this authority. */
export const pinApprover = Effect.fnUntraced(function* (name: string, authority: Partial<Authority.Authority>) {
  const signer = yield* Signature.newSigner
  yield* (yield* Keyring.Keyring).pin(
    { name, key: signer.key, authority: { ...Authority.FULL, ...authority } },
    (yield* Rig).approver,
  )
  return signer
})
