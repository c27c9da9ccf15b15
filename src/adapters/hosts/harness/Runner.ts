import * as path from "node:path"
import type { FileSystem } from "@effect/platform/FileSystem"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { PackError, type ProbeEntry } from "./Manifest.ts"
import type { Pack } from "./Pack.ts"
import type { Request } from "./Protocol.ts"
import * as Report from "./Report.ts"
import * as Worker from "./Worker.ts"

export interface Options {
  /** Also run each probe under each of its saboteurs. */
  readonly prove?: boolean | undefined
  /** The path of a module whose default export is the Layers to use in place of Lodestar's own. */
  readonly layer?: string | undefined
  /** For one run of one probe. By default two minutes. */
  readonly timeout?: Duration.DurationInput | undefined
  /** Further variables of the host's environment that probes may see. */
  readonly env?: ReadonlyArray<string> | undefined
}

export type Runner = (probe: ProbeEntry) => Effect.Effect<Report.ProbeReport>

interface Hired extends Worker.Worker {
  readonly dismiss: Effect.Effect<void>
}

/** Gives a function that runs one of the pack's probes. It may be called concurrently. */
export const make = Effect.fnUntraced(function* (
  pack: Pack,
  options: Options,
): Effect.fn.Return<Runner, PackError, FileSystem | Scope.Scope> {
  const context = yield* Effect.context<FileSystem>()
  const scope = yield* Effect.scope
  const common = {
    layer: options.layer === undefined ? undefined : path.resolve(options.layer),
    timeout: Duration.decode(options.timeout ?? "2 minutes"),
  }

  const hire = Effect.gen(function* () {
    const own = yield* Scope.fork(scope, scope.strategy)
    const worker = yield* Worker.start(options.env ?? []).pipe(Scope.extend(own), Effect.provide(context))
    return { ...worker, dismiss: Scope.close(own, Exit.void) }
  })

  /** Asks the last idle worker, else a new one, and leaves it idle again unless it died or hung. */
  const ask = Effect.fnUntraced(function* (idle: Array<Hired>, request: Request) {
    const worker = idle.pop() ?? (yield* hire)
    const attempt = yield* worker.ask(request)
    if (worker.isSound()) idle.push(worker)
    else yield* worker.dismiss
    return attempt
  })

  const shared: Array<Hired> = []
  if (options.layer !== undefined) {
    const { ending, reason } = yield* ask(shared, { kind: "check", ...common })
    if (ending !== "passed") return yield* new PackError({ location: options.layer, problem: reason ?? ending })
  }

  return Effect.fnUntraced(function* ({ name, file }: ProbeEntry) {
    // A process takes seconds to start, so probes that are known to leave nothing behind share them.
    const idle = pack.trust === "first_party" ? shared : []
    const attempt = (saboteur?: number): Effect.Effect<Report.Attempt> =>
      ask(idle, { kind: "attempt", ...common, name, file: path.join(pack.root, file), saboteur })

    const [time, [plain, sabotaged]] = yield* Effect.timed(
      Effect.gen(function* () {
        const plain = yield* attempt()
        if (!options.prove || plain.ending !== "passed") return [plain, undefined] as const
        const each = (name: string, index: number) => Effect.map(attempt(index), (it) => Report.sabotage(name, it))
        return [plain, yield* Effect.forEach(plain.saboteurs, each)] as const
      }),
    )
    if (idle !== shared) yield* Effect.forEach(idle, (worker) => worker.dismiss)
    return Report.ofProbe(name, plain, sabotaged, Duration.toMillis(time))
  })
})
