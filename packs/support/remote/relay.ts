import { createServer } from "node:http"
import * as Effect from "effect/Effect"
import { WebSocketServer } from "ws"
import { type Event, isAuthentic } from "#internal/adapters/tools/nostr/NostrEvent"
import { listen } from "./servers.ts"

export interface Options {
  /** Whether it serves only those who have authenticated. */
  readonly restricted?: boolean
  /** What it answers every subscription with. */
  readonly stored?: ReadonlyArray<unknown>
  readonly verify?: (event: Event) => boolean
}

/** A Nostr relay that checks signatures, and lists the events that it accepted and every frame that it got. */
export const relay = Effect.fnUntraced(function* ({
  restricted = false,
  stored = [],
  verify = isAuthentic,
}: Options = {}) {
  const server = createServer()
  const url = `ws://127.0.0.1:${yield* listen(server)}`
  const accepted: Array<Event> = []
  const frames: Array<string> = []
  new WebSocketServer({ server }).on("connection", (socket) => {
    const send = (...frame: Array<unknown>): void => socket.send(JSON.stringify(frame))
    const challenge = `challenge-${frames.length}`
    let admitted = !restricted
    send("AUTH", challenge)
    socket.on("error", () => {})
    socket.on("message", (data) => {
      frames.push(String(data))
      const [type, subject] = JSON.parse(String(data))
      if (type === "AUTH") {
        const tags = Object.fromEntries(subject.tags)
        admitted = verify(subject) && subject.kind === 22242 && tags.challenge === challenge && tags.relay === url
        return send("OK", subject.id, admitted, admitted ? "" : "invalid: bad proof")
      }
      if (type === "REQ") {
        if (!admitted) return send("CLOSED", subject, "auth-required: members only")
        for (const event of stored) send("EVENT", subject, event)
        return send("EOSE", subject)
      }
      if (!admitted) return send("OK", subject.id, false, "auth-required: members only")
      if (!verify(subject)) return send("OK", subject.id, false, "invalid: bad signature")
      accepted.push(subject)
      send("OK", subject.id, true, "")
    })
  })
  return { url, accepted, frames }
})
