import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { ApprovalRequest } from "../../../domain/approvals/ApprovalRequest.ts"
import { Action, Prompt } from "../../../domain/kernel/Action.ts"
import type { Event } from "../../../domain/ledger/Event.ts"
import { preset } from "../../../domain/policy/Policy.ts"
import { NotFound } from "../../../domain/shared/Errors.ts"
import { byPrefix } from "../../../domain/shared/Ids.ts"
import { Ledger } from "../../../services/ledger/Ledger.ts"
import * as StoryEvents from "../../../services/story/StoryEvents.ts"

/** A call as the ledger has it. */
export interface HeldCall {
  readonly action: Action
  readonly project: string
  /** What the user had said before it. */
  readonly prompts: ReadonlyArray<string>
}

const MOST_PROMPTS = 50
const MOST_SESSIONS = 100

const payloadOf = <A, I>(schema: Schema.Schema<A, I>, id: string, event: Event | undefined) =>
  Effect.mapError(Schema.decodeUnknown(schema)(event?.payload), () => new NotFound({ kind: "record of the call", id }))

/** By the id of an action or a request, or a prefix of one. */
export const find = Effect.fnUntraced(function* (prefix: string) {
  const events = yield* StoryEvents.make
  const named = /^[0-9a-f]+$/.test(prefix)
    ? yield* events.withPrefix(prefix, ["action.proposed", "approval.requested"], 2)
    : []
  const found = yield* byPrefix(
    "action or request",
    prefix,
    named.map((event) => ({ id: event.subject ?? "", event })),
  )
  const id =
    found.event.type === "action.proposed" ? found.id : (yield* payloadOf(ApprovalRequest, prefix, found.event)).action
  const [proposed] = yield* events.about([id], ["action.proposed"])
  const action = yield* payloadOf(Action, prefix, proposed)
  const { session, seq, project } = proposed ?? found.event
  const said = yield* events.last({ session, before: seq, types: ["prompt.recorded"] }, MOST_PROMPTS)
  const prompts = said.flatMap(({ payload }) => (Schema.is(Prompt)(payload) ? [payload.text] : []))
  return { action, project, prompts } satisfies HeldCall
})

/**
 * The preset that a project without a policy file ran this call under. It is undefined if the policy came from code or
 * from another file. A new file governs hooks and proxies alike, so it must keep `coding` wherever a hook has used that.
 */
export const presetOf = Effect.fnUntraced(function* ({ action, project }: HeldCall) {
  const coding = preset("coding").hash
  if (action.policy_hash === coding) return "coding"
  if (action.policy_hash !== preset("default").hash) return undefined
  const events = yield* StoryEvents.make
  const sessions = (yield* (yield* Ledger).sessions).filter((it) => it.project === project).slice(-MOST_SESSIONS)
  const isCoding = ({ payload }: Event): boolean => Schema.is(Action)(payload) && payload.policy_hash === coding
  const hasHook = yield* Effect.exists(sessions, ({ id }) =>
    Effect.map(events.last({ session: id, types: ["action.proposed"] }, 5), (calls) => calls.some(isCoding)),
  )
  return hasHook ? "coding" : "default"
})
