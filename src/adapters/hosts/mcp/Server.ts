import * as childProcess from "node:child_process"
import type { Readable, Writable } from "node:stream"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type { Scope } from "effect/Scope"
import { messageOf } from "../../../domain/shared/Errors.ts"
import { MAX_BYTES } from "../../../domain/shared/Json.ts"
import { LAST_CHUNK, splitter } from "../Lines.ts"
import * as Inbox from "./Inbox.ts"
import type * as JsonRpc from "./JsonRpc.ts"
import { cancellation, ServerError, type Upstream } from "./Upstream.ts"

export type Launch = readonly [command: string, ...args: Array<string>]

export interface SpawnOptions {
  /** Variables of this process that the server must not get. */
  readonly withheld?: ReadonlyArray<string> | undefined
  readonly env?: Readonly<Record<string, string>>
  readonly cwd?: string | undefined
  /** Keeps the server's standard error off the terminal. Its last line is given if the server exits. */
  readonly quiet?: boolean | undefined
}

const GRACE_MILLIS = 1000

/** Lodestar's own settings include a database password and a key's passphrase. */
const WITHHELD = ["LODESTAR_DATABASE_URL", "LODESTAR_PASSPHRASE", "LODESTAR_KEY", "LODESTAR_HTTP_TOKEN"]

type Child = childProcess.ChildProcessByStdio<Writable, Readable, Readable | null>

const start = ([program, ...args]: Launch, options: SpawnOptions): Effect.Effect<Child, ServerError> =>
  Effect.async((resume) => {
    const blanks = [...WITHHELD, ...(options.withheld ?? [])].map((name) => [name, undefined])
    const where = options.cwd === undefined ? "its command" : "its command and its cwd"
    const fail = (cause: unknown): void =>
      resume(
        new ServerError({ problem: `${program} will not start (${messageOf(cause)}); check ${where}`, unsent: true }),
      )
    try {
      const child = childProcess.spawn(program, args, {
        env: { ...process.env, ...Object.fromEntries(blanks), ...options.env },
        cwd: options.cwd,
        stdio: ["pipe", "pipe", options.quiet ? "pipe" : "inherit"],
        // In a group of its own, so that stopping `npx` also stops what it started.
        detached: true,
      })
      child.on("error", fail).once("spawn", () => resume(Effect.succeed(child as Child)))
    } catch (cause) {
      fail(cause)
    }
  })

/** As MCP has it: close the input, then SIGTERM, then SIGKILL. */
const stop = Effect.fnUntraced(function* (child: Child, exited: Deferred.Deferred<void>) {
  const signal = (name: NodeJS.Signals) => () => Either.try(() => child.pid && process.kill(-child.pid, name))
  for (const step of [() => child.stdin.end(), signal("SIGTERM"), signal("SIGKILL")]) {
    if (yield* Deferred.isDone(exited)) break
    step()
    yield* Effect.ignore(Effect.interruptible(Effect.timeout(exited, GRACE_MILLIS)))
  }
  child.stdout.destroy()
  child.stderr?.destroy()
})

/** A server on stdio, for as long as the scope is open. It gets this process's environment. */
export const spawn = Effect.fnUntraced(function* (
  launch: Launch,
  options: SpawnOptions = {},
): Effect.fn.Return<Upstream, ServerError, Scope> {
  const inbox = yield* Inbox.make
  const exited = yield* Deferred.make<void>()
  const child = yield* Effect.acquireRelease(start(launch, options), (it) => stop(it, exited))
  const split = splitter(MAX_BYTES)
  // A result with a stray byte is still given, as the call has run. The client gets the same text that was judged.
  const read = (chunk: Uint8Array): void =>
    split(chunk).forEach(({ problem: _stray, ...line }) => inbox.take(line, child.stdout))
  let complaint = ""
  const close = (): void => {
    const how = child.exitCode === null ? "was killed, or closed its output" : `exited with code ${child.exitCode}`
    const lastLine = complaint.trim().split("\n").at(-1)
    inbox.close(`${launch[0]} ${how}${lastLine ? `: ${lastLine}` : ""}`)
  }
  // Neither is proof of the other: a server can close its output and live, or die while its own child holds it open.
  const closeSoon = (): void => void setTimeout(close, GRACE_MILLIS).unref()

  child.stderr?.on("data", (chunk) => {
    complaint = `${complaint}${chunk}`.slice(-300)
  })
  child.stdin.on("error", closeSoon)
  child.stdout.on("data", read).once("end", () => {
    read(LAST_CHUNK)
    closeSoon()
  })
  child.once("close", close).once("exit", () => {
    Deferred.unsafeDone(exited, Effect.void)
    closeSoon()
  })

  const write = (message: JsonRpc.Message): void => void child.stdin.write(`${JSON.stringify(message)}\n`)
  return {
    launch,
    send: (message) => Effect.sync(() => write(message)),
    request: (request) =>
      Effect.onInterrupt(
        inbox.expect(request.id, () => write(request)),
        () => Effect.sync(() => request.method === "initialize" || write(cancellation(request))),
      ),
    listen: inbox.listen,
    isGone: inbox.isGone,
  }
})
