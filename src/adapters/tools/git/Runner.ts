import { homedir } from "node:os"
import * as path from "node:path"
import * as Config from "effect/Config"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import type { GitSettings } from "../../../domain/policy/settings/Local.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import { AdapterFailed, AdapterTimeout, InvalidSettings } from "../shared/AdapterError.ts"
import * as Process from "../shared/Process.ts"
import type * as Scrub from "../shared/Scrub.ts"
import * as GitConfig from "./GitConfig.ts"

/** The installed git, and what every run of it shares. */
export interface Installed {
  readonly program: string
  readonly searchPath: string
  readonly settings: GitSettings
  /** The user's own list of files to ignore, which is all that is taken from their global config. */
  readonly excludesFile: string
}

export interface Setup {
  readonly env?: Readonly<Record<string, string>>
  readonly config?: ReadonlyArray<GitConfig.Entry>
  readonly scrubber?: Scrub.Scrubber
  readonly stdin?: string
  readonly maxBytes?: number
}

export interface Runner {
  /** Gives how git ended, whatever its exit code. */
  readonly attempt: (args: ReadonlyArray<string>, setup?: Setup) => Effect.Effect<Process.Ended, AdapterFailed>
  /** Gives all that git printed, less the last line break. */
  readonly run: (args: ReadonlyArray<string>, setup?: Setup) => Effect.Effect<string, AdapterFailed | AdapterTimeout>
  /** The error for an ending that is not a success. */
  readonly failure: (ended: Process.Ended) => AdapterFailed | AdapterTimeout
}

const ENVIRONMENT = {
  LC_ALL: "C",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_ATTR_NOSYSTEM: "1",
  GIT_TERMINAL_PROMPT: "0",
  GIT_NO_REPLACE_OBJECTS: "1",
  GIT_OPTIONAL_LOCKS: "0",
  // No transport, until an endpoint names its own.
  GIT_ALLOW_PROTOCOL: "none",
}

/** For lists that Lodestar itself reads, and that are of no use unless whole. */
const MAX_LISTING_BYTES = 64 * 2 ** 20

export const complaint = ({ stderr, exitCode }: Process.Ended): string =>
  shorten(stderr.text.replace(/^hint:.*$/gm, "").trim(), 2000) || `git exited with code ${exitCode}`

export const runner = (git: Installed, tool: string, cwd: string, base: Setup): Runner => {
  const { author, timeout } = git.settings
  const attempt: Runner["attempt"] = (args, setup = {}) =>
    Process.run({
      tool,
      program: git.program,
      args,
      cwd,
      env: {
        PATH: git.searchPath,
        ...ENVIRONMENT,
        ...base.env,
        ...setup.env,
        ...GitConfig.asEnvironment([
          ["core.hooksPath", "/dev/null"],
          ["core.excludesFile", git.excludesFile],
          ["user.name", author.name],
          ["user.email", author.email],
          ...(base.config ?? []),
          ...(setup.config ?? []),
        ]),
      },
      stdin: setup.stdin,
      scrubber: setup.scrubber,
      maxBytes: setup.maxBytes ?? MAX_LISTING_BYTES,
      timeout,
    })
  const failure: Runner["failure"] = (ended) =>
    ended.timedOut
      ? new AdapterTimeout({ tool, after_ms: Duration.toMillis(timeout) })
      : new AdapterFailed({ tool, problem: complaint(ended) })
  const run: Runner["run"] = Effect.fnUntraced(function* (args, setup) {
    const ended = yield* attempt(args, setup)
    if (ended.exitCode !== 0) return yield* failure(ended)
    if (ended.stdout.truncated) return yield* new AdapterFailed({ tool, problem: `git ${args[0]} printed too much` })
    return ended.stdout.text.replace(/\n$/, "")
  })
  return { attempt, run, failure }
}

/** The first release that can be told to pass over the global config. */
const OLDEST = { major: 2, minor: 32 }

export const locate = Effect.fnUntraced(function* (settings: GitSettings, writable: ReadonlyArray<string>) {
  const invalid = (problem: string): InvalidSettings => new InvalidSettings({ adapter: "git", problem })
  const searchPath = yield* Process.searchPath(writable)
  const program = yield* Process.find("git", searchPath, "/")
  if (program === undefined) return yield* invalid("git is not installed")

  const configHome = yield* Effect.orElseSucceed(Config.nonEmptyString("XDG_CONFIG_HOME"), () =>
    path.join(homedir(), ".config"),
  )
  const env = { HOME: homedir(), XDG_CONFIG_HOME: configHome }
  const ask = (...args: ReadonlyArray<string>): Effect.Effect<string, InvalidSettings> =>
    Process.run({ tool: "git", program, args, cwd: "/", env, timeout: Duration.seconds(20), maxBytes: 8192 }).pipe(
      Effect.mapBoth({ onSuccess: ({ stdout }) => stdout.text.trim(), onFailure: ({ problem }) => invalid(problem) }),
    )

  const [, major = 0, minor = 0] = (/(\d+)\.(\d+)/.exec(yield* ask("version")) ?? []).map(Number)
  if (major < OLDEST.major || (major === OLDEST.major && minor < OLDEST.minor)) {
    return yield* invalid(`git ${OLDEST.major}.${OLDEST.minor} or later is needed, and this is ${major}.${minor}`)
  }
  const excludesFile = yield* ask("config", "--type=path", "--get", "core.excludesFile")
  return {
    program,
    searchPath,
    settings,
    excludesFile: excludesFile || path.join(configHome, "git", "ignore"),
  } satisfies Installed
})
