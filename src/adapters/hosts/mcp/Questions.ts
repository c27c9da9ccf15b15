import * as Effect from "effect/Effect"
import { objectAt } from "../../../domain/mcp/Revisions.ts"
import * as JsonRpc from "./JsonRpc.ts"
import type { Upstream } from "./Upstream.ts"

/** The servers' own requests to the client. Each goes under a new id, since every server counts from the same number. */
export interface Questions {
  /** A server's request, or its cancellation of one, as the client is to see it. Undefined if it is not to. */
  readonly outward: (server: Upstream, initiative: JsonRpc.Received) => JsonRpc.Received | undefined
  /** Hands the client's response, or its progress with one, to the server that asked, and to no other. */
  readonly inward: (message: JsonRpc.Message) => Effect.Effect<void>
}

interface Open {
  readonly server: Upstream
  readonly generation: number | undefined
  readonly question: JsonRpc.Request
}

const MAX_OPEN = 1000

export const make = (): Questions => {
  const open = new Map<unknown, Open>()
  let lastId = 0
  /** A restarted server would take the answer for that to another question. */
  const tell = (asked: Open | undefined, message: JsonRpc.Message): Effect.Effect<void> =>
    asked === undefined || asked.generation !== asked.server.generation?.() ? Effect.void : asked.server.send(message)

  return {
    outward: (server, { message }) => {
      if (JsonRpc.isRequest(message)) {
        open.set(++lastId, { server, generation: server.generation?.(), question: message })
        open.delete(lastId - MAX_OPEN)
        return JsonRpc.received({ ...message, id: lastId })
      }
      const [id] =
        [...open].findLast(([, it]) => it.server === server && it.question.id === message.params?.requestId) ?? []
      open.delete(id)
      return JsonRpc.isId(id)
        ? JsonRpc.received({ ...message, params: { ...message.params, requestId: id } })
        : undefined
    },
    inward: (message) => {
      if (message.method !== undefined) {
        const isFor = ({ question }: Open): boolean =>
          objectAt(question.params, "_meta").progressToken === message.params?.progressToken
        return tell([...open.values()].find(isFor), message)
      }
      const asked = open.get(message.id)
      open.delete(message.id)
      return tell(asked, { ...message, id: asked?.question.id })
    },
  }
}
