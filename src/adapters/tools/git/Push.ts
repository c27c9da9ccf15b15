import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Invocation } from "../../../domain/kernel/Approval.ts"
import * as Precondition from "../../../domain/kernel/Precondition.ts"
import * as Tool from "../../../domain/kernel/Tool.ts"
import { isBranch } from "../../../domain/policy/settings/GitNames.ts"
import { OutcomeUnknown } from "../../../domain/shared/Errors.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import { AdapterFailed, AdapterRefused } from "../shared/AdapterError.ts"
import { checked, oneOf, strict } from "../shared/Arguments.ts"
import type * as Process from "../shared/Process.ts"
import type { Endpoint } from "./Endpoint.ts"
import * as GitConfig from "./GitConfig.ts"
import * as Repository from "./Repository.ts"
import { complaint, type Installed } from "./Runner.ts"

export interface PushInput {
  readonly remote: string
  readonly branch: string
}

export const PushResult = Schema.Struct({
  remote: Schema.String,
  url: Schema.String,
  branch: Schema.String,
  commit: Schema.String,
  /** True if the remote branch was at this commit already. */
  up_to_date: Schema.Boolean,
})
export type PushResult = typeof PushResult.Type

const NAME = "git.push"

export const Branch = checked("The name of a branch, such as main.", (name) =>
  isBranch(name) ? undefined : `"${shorten(name, 80)}" is not the plain name of a branch`,
)

/** The line of `git push --porcelain` for the one ref: a flag, the refspec and a summary. */
const verdictOf = ({ stdout }: Process.Ended): { readonly flag: string; readonly summary: string } => {
  const [, flag = "", summary = ""] = /^([ *=!])\t[^\t\n]+\t(.*)$/m.exec(stdout.text) ?? []
  return { flag, summary }
}

const rejection = (ended: Process.Ended): AdapterFailed | undefined => {
  const { summary } = verdictOf(ended)
  return /^\[(?:remote )?rejected\]/.test(summary)
    ? new AdapterFailed({ tool: NAME, problem: `${shorten(summary, 300)}\n${complaint(ended)}` })
    : undefined
}

export const pushTool = (git: Installed, worktree: string, remotes: ReadonlyMap<string, Endpoint>) => {
  const tip = Effect.fnUntraced(function* ({ branch }: PushInput) {
    const repository = yield* Repository.open(git, NAME, worktree)
    // Unlike rev-parse, this takes the exact ref, and never a tag that is named after it.
    const found = yield* repository.attempt(["show-ref", "--verify", "--hash", `refs/heads/${branch}`])
    if (found.timedOut) return yield* repository.failure(found)
    if (found.exitCode !== 0) return yield* new AdapterRefused({ tool: NAME, problem: `there is no branch ${branch}` })
    return found.stdout.text.trim()
  }, Effect.scoped)

  const run = Effect.fnUntraced(function* ({ remote, branch }: PushInput, { expected }: Invocation) {
    const endpoint = remotes.get(remote)
    if (endpoint === undefined) return yield* new AdapterRefused({ tool: NAME, problem: `${remote} is not pinned` })
    const { url } = endpoint
    const commit = String(expected.commit)
    const repository = yield* Repository.open(git, NAME, worktree)
    const push = (...options: ReadonlyArray<string>) =>
      repository.attempt(
        ["push", "--porcelain", "--no-recurse-submodules", ...options, "--", url, `${commit}:refs/heads/${branch}`],
        endpoint.setup(),
      )

    // Git's exit code does not tell "could not connect" from "cut off after sending". A rehearsal sends nothing.
    const rehearsal = yield* push("--dry-run")
    if (rehearsal.exitCode !== 0) return yield* rejection(rehearsal) ?? repository.failure(rehearsal)
    const pushed = yield* push()
    if (pushed.exitCode !== 0) {
      const problem = `look at ${branch} on ${remote}, or push again. ${repository.failure(pushed).message}`
      return yield* rejection(pushed) ?? new OutcomeUnknown({ tool: NAME, problem })
    }

    // Git does this by itself only when it is given a remote's name.
    if (GitConfig.lookup(repository.config, `remote.${remote}.url`) === url) {
      const tracking = `refs/remotes/${remote}/${branch}`
      yield* Effect.ignore(repository.run(["update-ref", "--no-deref", "-m", "update by push", tracking, commit]))
    }
    return { remote, url, branch, commit, up_to_date: verdictOf(pushed).flag === "=" }
  }, Effect.scoped)

  return Tool.make({
    name: NAME,
    description: "Push a branch to the branch of the same name on a pinned remote. It never forces.",
    level: "L4",
    targets: { branch: "id" },
    input: strict({
      remote: oneOf("remote", [...remotes.keys()]),
      branch: Branch,
    }),
    output: PushResult,
    preconditions: [
      Precondition.unchanged("commit", tip),
      Precondition.unchanged("url", ({ remote }: PushInput) => Effect.succeed(remotes.get(remote)?.url ?? null)),
    ],
    run,
  })
}
