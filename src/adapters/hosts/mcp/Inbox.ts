import type { Readable } from "node:stream"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Runtime from "effect/Runtime"
import type { Line } from "../Lines.ts"
import * as JsonRpc from "./JsonRpc.ts"
import { type Listener, ServerError } from "./Upstream.ts"

/** Sorts what a server sends: responses to those who wait for them, and all else to the listener. */
export interface Inbox {
  /** `dispatch` sends the request, once the response can no longer be missed. */
  readonly expect: (id: JsonRpc.Id, dispatch: () => void) => Effect.Effect<JsonRpc.Received, ServerError>
  readonly isExpected: (id: JsonRpc.Id) => boolean
  readonly settle: (id: JsonRpc.Id | null | undefined, outcome: Effect.Effect<JsonRpc.Received, ServerError>) => void
  /** `source` is paused while the listener is busy, so that a slow client does not make messages pile up. */
  readonly take: (line: Omit<Line, "number">, source: Readable, about?: JsonRpc.Id) => void
  readonly listen: (listener: Listener) => void
  /** Fails all who wait, and all who come later. `refused` is a request that the server is known not to have run. */
  readonly close: (problem: string, refused?: JsonRpc.Id) => void
  readonly isGone: () => boolean
}

export const make: Effect.Effect<Inbox> = Effect.map(Effect.runtime(), (runtime) => {
  const fork = Runtime.runFork(runtime)
  const waiting = new Map<unknown, (outcome: Effect.Effect<JsonRpc.Received, ServerError>) => void>()
  const busy = new WeakMap<Readable, number>()
  let listener: Listener = () => Effect.void
  let ending: string | undefined

  // A response that nobody waits for is dropped, so a server cannot answer a call that is still held.
  const settle: Inbox["settle"] = (id, outcome) => {
    const resume = waiting.get(id)
    waiting.delete(id)
    resume?.(outcome)
  }

  const announce = (initiative: JsonRpc.Received, source: Readable, about: JsonRpc.Id | undefined): void => {
    const count = (change: number): void => {
      const pending = (busy.get(source) ?? 0) + change
      busy.set(source, pending)
      if (pending === 0) source.resume()
      else source.pause()
    }
    count(1)
    fork(listener(initiative, about)).addObserver(() => count(-1))
  }

  return {
    expect: (id, dispatch) =>
      Effect.async((resume) => {
        if (ending !== undefined) return resume(new ServerError({ problem: ending, unsent: true }))
        waiting.set(id, resume)
        dispatch()
        return Effect.sync(() => waiting.delete(id))
      }),
    isExpected: (id) => waiting.has(id),
    settle,
    take: (line, source, about) => {
      const parsed = JsonRpc.parse(line)
      if (Either.isRight(parsed)) {
        const { id, method, result, error } = parsed.right.message
        if (method === undefined) settle(id, Effect.succeed(parsed.right))
        else if (result === undefined && error === undefined) announce(parsed.right, source, about)
        return
      }
      const { id, method, problem } = parsed.left
      const answers = method === undefined ? (id ?? about) : undefined
      if (waiting.has(answers)) settle(answers, new ServerError({ problem: `sent a response that ${problem}` }))
      else fork(Effect.logWarning(`Dropped a message from the server that ${problem}`))
    },
    listen: (next) => {
      listener = next
    },
    close: (problem, refused) => {
      ending ??= problem
      for (const id of [...waiting.keys()].filter(JsonRpc.isId))
        settle(id, new ServerError({ problem, unsent: id === refused }))
    },
    isGone: () => ending !== undefined,
  }
})
