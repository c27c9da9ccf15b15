import type * as Prompt from "@effect/ai/Prompt"
import * as Effect from "effect/Effect"
import { isInsideTool } from "../../../domain/kernel/Approval.ts"
import type { SessionInfo } from "../../../domain/kernel/Session.ts"
import type { StoreError } from "../../../domain/shared/Errors.ts"
import * as Kernel from "../../../services/kernel/Kernel.ts"
import { Session } from "../../../services/kernel/Session.ts"

/** Each step of a loop brings the whole history again. */
const heard = new WeakMap<SessionInfo, WeakSet<Prompt.Message>>()

/** Records the text of the user's messages, and no other. The prompt of an agent that a tool runs is a model's words. */
export const hear = Effect.fnUntraced(function* ({
  content,
}: Prompt.Prompt): Effect.fn.Return<void, StoreError, Kernel.Kernel | Session> {
  if (yield* isInsideTool) return
  const session = yield* Session
  const known = heard.get(session) ?? new WeakSet()
  heard.set(session, known)
  for (const message of content) {
    if (message.role !== "user" || known.has(message)) continue
    const text = message.content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")
    if (text !== "") yield* Kernel.hear(text)
    known.add(message)
  }
})

/** Whether the model will read something that the kernel may not have seen: a file, or an earlier tool's result. */
export const carriesOtherText = ({ content }: Prompt.Prompt): boolean =>
  content.some(
    (message) =>
      message.role !== "system" && message.content.some(({ type }) => type === "file" || type === "tool-result"),
  )
