import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Mailbox from "effect/Mailbox"
import * as Option from "effect/Option"
import type * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import WebSocket from "ws"
import { NOSTR_AUTH_KIND } from "../../../domain/policy/settings/Remote.ts"
import { dialledHost } from "../../../domain/shared/Address.ts"
import { randomHex } from "../../../domain/shared/Hash.ts"
import { AdapterFailed } from "../shared/AdapterError.ts"
import * as Network from "../shared/Network.ts"
import * as NostrEvent from "./NostrEvent.ts"

export const MAX_FRAME_BYTES = 256 * 1024
/** Charged for each frame besides its length, so that a flood of empty ones also comes to an end. */
const FRAME_OVERHEAD_BYTES = 64

const frame = <Elements extends ReadonlyArray<Schema.Schema.AnyNoContext>>(...elements: Elements) =>
  Schema.Tuple(elements, Schema.Unknown)

const Frame = Schema.parseJson(
  Schema.Union(
    frame(Schema.Literal("EVENT"), Schema.String, Schema.Unknown),
    frame(Schema.Literal("OK"), Schema.String, Schema.Boolean),
    frame(Schema.Literal("EOSE", "CLOSED", "AUTH", "NOTICE"), Schema.String),
  ),
)
export type Frame = typeof Frame.Type

export interface Access {
  readonly tool: string
  readonly url: string
  readonly pin: Network.Pin
  readonly key: Redacted.Redacted | undefined
  /** The connection is cut once the relay has sent this much. */
  readonly maxBytes: number
}

/** The text with which a relay explains an OK or a CLOSED. */
export const reasonOf = (received: Frame): string => {
  const reason = received[received[0] === "OK" ? 3 : 2]
  return typeof reason === "string" ? reason : ""
}

export const signNow = Effect.fnUntraced(function* (
  key: Redacted.Redacted,
  draft: Omit<NostrEvent.Draft, "created_at">,
) {
  const created_at = Math.floor((yield* Clock.currentTimeMillis) / 1000)
  return NostrEvent.sign(key, { ...draft, created_at }, yield* randomHex(32))
})

const connect = Effect.fnUntraced(function* ({ tool, url, pin, maxBytes }: Access) {
  const lookup = yield* pin(tool, dialledHost(new URL(url)))
  const inbox = yield* Mailbox.make<string, AdapterFailed>()
  const opened = yield* Effect.makeLatch()
  const options = { lookup, maxPayload: MAX_FRAME_BYTES, perMessageDeflate: false, followRedirects: false }
  const socket = yield* Effect.acquireRelease(
    Effect.sync(() => {
      const socket = new WebSocket(url, options)
      const end = (problem: string): void => {
        inbox.unsafeDone(Exit.fail(new AdapterFailed({ tool, problem })))
        socket.terminate()
      }
      let received = 0
      return socket
        .on("open", () => opened.unsafeOpen())
        .on("error", (error) => end(Network.explain(error)))
        .on("close", () => end("the relay closed the connection"))
        .on("message", (data: Buffer) => {
          received += data.length + FRAME_OVERHEAD_BYTES
          if (received > maxBytes) end(`the relay sent more than ${maxBytes} bytes`)
          else inbox.unsafeOffer(data.toString())
        })
    }),
    (socket) => Effect.sync(() => socket.terminate()),
  )
  yield* Effect.raceFirst(opened.await, Effect.interruptible(inbox.await))
  return {
    send: (message: ReadonlyArray<unknown>) => Effect.sync(() => socket.send(JSON.stringify(message))),
    next: Effect.map(Effect.catchTag(inbox.take, "NoSuchElementException", Effect.die), Schema.decodeOption(Frame)),
  }
})

export interface Question {
  readonly message: ReadonlyArray<unknown>
  readonly sending?: () => void
  /** Sees each frame, or nothing for one that is malformed, and says whether it ends the relay's answer. */
  readonly isLast: (received: Frame | undefined) => boolean
}

/** Asks a relay one thing. If it demands authentication (NIP-42) and there is a key, signs in and asks once more. */
export const ask = Effect.fnUntraced(function* (access: Access, { message, sending, isLast }: Question) {
  const { send, next } = yield* connect(access)
  let challenge: string | undefined
  const until = Effect.fnUntraced(function* (isWanted: Question["isLast"]) {
    for (;;) {
      const received = Option.getOrUndefined(yield* next)
      if (received?.[0] === "AUTH") challenge = received[1]
      if (isWanted(received) && received !== undefined) return received
    }
  })

  sending?.()
  const answer = yield* Effect.zipRight(send(message), until(isLast))
  const isRefusal = answer[0] === "CLOSED" || (answer[0] === "OK" && !answer[2])
  if (access.key === undefined || !isRefusal || !reasonOf(answer).startsWith("auth-required:")) return answer

  if (challenge === undefined) yield* until((received) => received?.[0] === "AUTH")
  const tags = [
    ["relay", access.url],
    ["challenge", challenge ?? ""],
  ]
  const proof = yield* signNow(access.key, { kind: NOSTR_AUTH_KIND, tags, content: "" })
  yield* send(["AUTH", proof])
  const verdict = yield* until((received) => received?.[0] === "OK" && received[1] === proof.id)
  return verdict[2] === true ? yield* Effect.zipRight(send(message), until(isLast)) : verdict
}, Effect.scoped)
