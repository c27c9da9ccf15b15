import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import type { Scope } from "effect/Scope"
import { isStateless, objectAt } from "../../../domain/mcp/Revisions.ts"
import * as JsonRpc from "./JsonRpc.ts"
import type { ServerError, Upstream } from "./Upstream.ts"

type SeeThrough = (created: JsonRpc.Received) => Effect.Effect<JsonRpc.Received, ServerError>

/** A call that runs as a task stays one governed call: the proxy fetches and records its result, and then hands it on. */
export interface Tasks {
  /** Answers as soon as the server has made a task. `call` goes on until `seeThrough` has the task's result. */
  readonly run: <E, R>(
    server: Upstream,
    call: (seeThrough: SeeThrough) => Effect.Effect<JsonRpc.Received, E, R>,
  ) => Effect.Effect<JsonRpc.Received, E, R>
  /** For `tasks/get`, `tasks/result` and `tasks/cancel`. */
  readonly respond: (request: JsonRpc.Request) => Effect.Effect<JsonRpc.Received, unknown>
}

interface Task {
  readonly server: Upstream
  /** The id that its result comes under. */
  readonly fetchId: string
  readonly call: Fiber.RuntimeFiber<JsonRpc.Received, unknown>
}

const RESULTS_KEPT = 100

export const make: Effect.Effect<Tasks, never, Scope> = Effect.map(FiberSet.make<unknown, unknown>(), (calls) => {
  const tasks = new Map<unknown, Task>()

  const keep = (id: unknown, task: Task): void => {
    const finished = [...tasks].filter(([, { call }]) => call.unsafePoll() !== null)
    for (const [oldest] of finished.slice(0, -RESULTS_KEPT)) tasks.delete(oldest)
    tasks.set(id, task)
  }

  return {
    run: Effect.fnUntraced(function* (server, call) {
      const created = yield* Deferred.make<JsonRpc.Received>()
      const fetchId = JsonRpc.ownId()
      const seeThrough: SeeThrough = (response) => {
        const { taskId } = objectAt(response.message.result, "task")
        if (taskId === undefined) return Effect.succeed(response)
        keep(taskId, { server, fetchId, call: running })
        const fetch = { ...JsonRpc.request("tasks/result", { taskId }), id: fetchId }
        return Effect.zipRight(Deferred.succeed(created, response), server.request(fetch))
      }
      const running = yield* FiberSet.run(calls, Effect.zipRight(Effect.yieldNow(), call(seeThrough)))
      return yield* Effect.raceFirst(created, Effect.flatten(Fiber.await(running))).pipe(
        Effect.onInterrupt(() => Fiber.interrupt(running)),
      )
    }),
    respond: (request) => {
      const { id, method, params } = request
      const task = tasks.get(params?.taskId)
      if (isStateless(params)) return Effect.succeed(JsonRpc.noMethod(request))
      if (task === undefined) {
        return Effect.succeed(JsonRpc.failure(id, JsonRpc.CODES.badParams, "Lodestar: no such task was started here"))
      }
      if (method !== "tasks/result") return task.server.request(request)
      return Effect.map(Effect.flatten(Fiber.await(task.call)), ({ message, text }) => ({
        message: { ...message, id },
        text: JsonRpc.restoring(text, task.fetchId, id),
      }))
    },
  }
})
