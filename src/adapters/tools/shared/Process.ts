import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"
import { constants } from "node:fs"
import * as fs from "node:fs/promises"
import { tmpdir } from "node:os"
import * as path from "node:path"
import type { Readable } from "node:stream"
import * as Config from "effect/Config"
import * as Deferred from "effect/Deferred"
import type * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import type { Scope } from "effect/Scope"
import * as Stream from "effect/Stream"
import { messageOf } from "../../../domain/shared/Errors.ts"
import { isInside } from "../../../domain/shared/Paths.ts"
import { AdapterFailed } from "./AdapterError.ts"
import * as Bounded from "./Bounded.ts"
import * as Scrub from "./Scrub.ts"

export interface Launch {
  readonly tool: string
  readonly program: string
  readonly args: ReadonlyArray<string>
  readonly cwd: string
  /** All of its environment. (@effect/platform's Command always adds the host's, so it is not used here.) */
  readonly env: Readonly<Record<string, string>>
  readonly stdin?: string | undefined
  readonly timeout: Duration.Duration
  /** For each of the two streams. */
  readonly maxBytes: number
  readonly scrubber?: Scrub.Scrubber | undefined
}

export interface Ended {
  /** -1 if a signal ended it. */
  readonly exitCode: number
  readonly timedOut: boolean
  readonly stdout: Bounded.Text
  readonly stderr: Bounded.Text
}

/** A child that left the process group can hold the pipes open for ever. */
const PIPE_GRACE = "1 second"

const killGroup = ({ pid }: ChildProcessWithoutNullStreams): void => {
  // It throws if nothing is left of the group.
  if (pid !== undefined) Either.try(() => process.kill(-pid, "SIGKILL"))
}

const chunksOf = (pipe: Readable): Stream.Stream<Uint8Array> =>
  Stream.catchAll(
    Stream.fromAsyncIterable<Uint8Array, unknown>(pipe, (error) => error),
    () => Stream.empty,
  )

const start = (launch: Launch, exited: Deferred.Deferred<number, unknown>): ChildProcessWithoutNullStreams => {
  const child = spawn(launch.program, launch.args, { cwd: launch.cwd, env: launch.env, detached: true })
  child.on("error", (error) => Deferred.unsafeDone(exited, Exit.fail(error)))
  child.on("exit", (code) => {
    killGroup(child)
    Deferred.unsafeDone(exited, Exit.succeed(code ?? -1))
  })
  // When a child exits, Node discards what is in any pipe that has no listener yet.
  for (const pipe of [child.stdout, child.stderr]) pipe.on("readable", () => {})
  child.stdin.on("error", () => {}).end(launch.stdin)
  return child
}

/** Runs a program with no shell. Its whole process group is killed when it exits, times out or is interrupted. */
export const run = (launch: Launch): Effect.Effect<Ended, AdapterFailed> => {
  const { tool, program, maxBytes, scrubber = Scrub.none } = launch
  return Effect.gen(function* () {
    const exited = yield* Deferred.make<number, unknown>()
    const stop = (child: ChildProcessWithoutNullStreams): Effect.Effect<number, unknown> =>
      Effect.suspend(() => {
        if (child.exitCode === null && child.signalCode === null) killGroup(child)
        return Deferred.await(exited)
      })
    const closePipes = ({ stdout, stderr }: ChildProcessWithoutNullStreams): Effect.Effect<unknown> =>
      Effect.sync(() => [stdout.destroy(), stderr.destroy()])

    const child = yield* Effect.acquireRelease(
      Effect.try({ try: () => start(launch, exited), catch: messageOf }),
      (child) => Effect.zipRight(Effect.ignore(stop(child)), closePipes(child)),
    )
    // Not the Scope's children: a read that is waiting ends only when its pipe closes.
    const read = (pipe: Readable) => Effect.forkDaemon(Bounded.drain(chunksOf(pipe), maxBytes, scrubber))
    const output = Fiber.zip(yield* read(child.stdout), yield* read(child.stderr))

    const timedOut = Option.isNone(yield* Effect.timeoutOption(Deferred.await(exited), launch.timeout))
    const exitCode = yield* stop(child)
    yield* Effect.timeoutOption(Fiber.await(output), PIPE_GRACE)
    yield* closePipes(child)
    const [stdout, stderr] = yield* Fiber.join(output)
    return { exitCode, timedOut, stdout, stderr }
  }).pipe(
    Effect.scoped,
    Effect.mapError(
      (error) =>
        new AdapterFailed({ tool, problem: scrubber.text(`${program} could not be started: ${messageOf(error)}`) }),
    ),
  )
}

/** The host's PATH, less the folders in which an agent could plant a program. */
export const searchPath = (writable: ReadonlyArray<string>): Effect.Effect<string> =>
  Effect.map(
    Effect.orElseSucceed(Config.string("PATH"), () => "/usr/local/bin:/usr/bin:/bin"),
    (host) =>
      host
        .split(":")
        .filter((folder) => path.isAbsolute(folder) && !writable.some((root) => isInside(root, path.resolve(folder))))
        .join(":"),
  )

/** Where a program is: under `cwd` if its name has a slash, else on the search path. */
export const find = (program: string, folders: string, cwd: string): Effect.Effect<string | undefined> =>
  Effect.findFirst(
    (program.includes("/") ? [cwd] : folders.split(":").filter((folder) => folder !== "")).map((folder) =>
      path.resolve(cwd, folder, program),
    ),
    (file) =>
      Effect.promise(() =>
        fs
          .access(file, constants.X_OK)
          .then(async () => (await fs.stat(file)).isFile())
          .catch(() => false),
      ),
  ).pipe(Effect.map(Option.getOrUndefined))

/** A private, empty folder that goes with the Scope. */
export const scratchFolder = (tool: string, parent: string = tmpdir()): Effect.Effect<string, AdapterFailed, Scope> =>
  Effect.acquireRelease(
    Effect.tryPromise({
      try: () => fs.mkdtemp(path.join(parent, "lodestar-scratch-")),
      catch: (error) => new AdapterFailed({ tool, problem: messageOf(error) }),
    }),
    (folder) => Effect.ignoreLogged(Effect.tryPromise(() => fs.rm(folder, { recursive: true, force: true }))),
  )
