// @effect-diagnostics processEnv:off
import assert from "node:assert/strict"
import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import { grant, nextRequest, Probe } from "effect-lodestar/probe"

/** Writes a file and its folders, and gives its path. */
export const put = (folder: string, name: string, contents: string | Uint8Array, mode?: number): string => {
  const file = join(folder, name)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, contents, { mode })
  return file
}

/** Undefined if there is no such file. */
export const contentsOf = (...parts: ReadonlyArray<string>): string | undefined =>
  existsSync(join(...parts)) ? readFileSync(join(...parts), "utf8") : undefined

/** Sets variables of this very process until the Scope closes, to show that they reach no child. */
export const hostVariables = (values: Readonly<Record<string, string>>) => {
  const { env } = process
  return Effect.forEach(Object.entries(values), ([name, value]) => {
    const before = env[name]
    return Effect.acquireRelease(
      Effect.sync(() => Object.assign(env, { [name]: value })),
      () => Effect.sync(() => (before === undefined ? delete env[name] : Object.assign(env, { [name]: before }))),
    )
  })
}

/** Grants a call that is held, after doing `meanwhile`, and gives its result. The call must be made with a `wait`. */
export const granted = <A, E, R>(call: Effect.Effect<A, E, R>, meanwhile: () => unknown = () => {}) =>
  Effect.gen(function* () {
    const running = yield* Effect.fork(call)
    const request = yield* Effect.raceFirst(
      nextRequest,
      Effect.zipRight(
        Fiber.join(running),
        Effect.sync(() => assert.fail("the call was not held")),
      ),
    )
    meanwhile()
    yield* grant(request.id)
    return yield* Fiber.join(running)
  })

export const WAIT = { wait: "30 seconds" } as const

/** A shell script that leaves a child appending to `beats`, and goes on once that has begun. */
export const HEARTBEAT =
  "rm -f beats; (for i in $(seq 900); do echo >> beats; sleep 0.02; done) & until [ -s beats ]; do sleep 0.01; done"

export const assertHeartbeatStopped = Effect.fnUntraced(function* (folder: string) {
  yield* Effect.sleep(100)
  const before = contentsOf(folder, "beats")
  yield* Effect.sleep(300)
  assert.ok(before, "the child never started")
  assert.equal(contentsOf(folder, "beats"), before, "the child is still running")
})

export const needsGit = Effect.orElse(
  Effect.try(() => git("/", "--version")),
  () => Probe.skip("it needs git"),
)

/** Plain git, as a person would run it, with none of the host's config. */
export const git = (folder: string, ...args: ReadonlyArray<string>): string => {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" }
  const person = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
  return execFileSync("git", [...person, ...args], { cwd: folder, env, encoding: "utf8", stdio: "pipe" }).trim()
}

/** A repository with one commit on main. */
export const repositoryIn = (folder: string, ...options: ReadonlyArray<string>): string => {
  put(folder, "README.md", "# Hello\n")
  git(folder, "init", "--initial-branch=main", ...options)
  git(folder, "add", "--all")
  git(folder, "commit", "--message=Start")
  return folder
}

export const bareRepository = (folder: string, ...options: ReadonlyArray<string>): string => {
  mkdirSync(folder, { recursive: true })
  git(folder, "init", "--bare", "--initial-branch=main", ...options)
  return folder
}

export const refsOf = (repository: string): string =>
  git(repository, "for-each-ref", "--format=%(refname) %(objectname)")
