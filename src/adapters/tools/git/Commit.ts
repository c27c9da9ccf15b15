import { constants } from "node:fs"
import * as fs from "node:fs/promises"
import * as path from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Invocation } from "../../../domain/kernel/Approval.ts"
import * as Precondition from "../../../domain/kernel/Precondition.ts"
import * as Tool from "../../../domain/kernel/Tool.ts"
import { OutcomeUnknown } from "../../../domain/shared/Errors.ts"
import { canonical } from "../../../domain/shared/Json.ts"
import { isInside } from "../../../domain/shared/Paths.ts"
import { AdapterFailed, AdapterRefused } from "../shared/AdapterError.ts"
import { strict, text } from "../shared/Arguments.ts"
import * as Repository from "./Repository.ts"
import type { Installed } from "./Runner.ts"

export interface CommitInput {
  readonly message: string
}

export const CommitResult = Schema.Struct({
  commit: Schema.String,
  /** Null when HEAD is detached. */
  branch: Schema.NullOr(Schema.String),
  files_changed: Schema.Int,
})
export type CommitResult = typeof CommitResult.Type

const NAME = "git.commit"
const MAX_MESSAGE_LENGTH = 65_536
const UNFINISHED = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"]

const refuse = (problem: string): AdapterRefused => new AdapterRefused({ tool: NAME, problem })
const linesOf = (listing: string): Array<string> => listing.split("\n").filter((line) => line !== "")

const headOf = (repository: Repository.Repository) =>
  Effect.all({
    ref: Repository.query(repository, "symbolic-ref", "--quiet", "HEAD"),
    commit: Repository.query(repository, "rev-parse", "--quiet", "--verify", "HEAD"),
  })

/** Git trusts an entry's timestamps only if they are older than the index, so a copy must not look newer. */
const copyIndex = (from: string, to: string): Effect.Effect<void, AdapterFailed> =>
  Repository.onDisk(NAME, async () => {
    const seconds = Math.floor((await fs.stat(from)).mtimeMs / 1000)
    await fs.copyFile(from, to, constants.COPYFILE_EXCL)
    await fs.utimes(to, seconds, seconds)
  })

/**
 * What `git add --all` does, but into `index`. That command itself runs git inside each submodule, under the
 * submodule's own config. Paths stay in git's quoting throughout, so any bytes survive.
 */
const stageAll = Effect.fnUntraced(function* (repository: Repository.Repository, index: string, hidden: Array<string>) {
  const git = (args: ReadonlyArray<string>, paths: ReadonlyArray<string> = []) =>
    repository.run(args, { env: { GIT_INDEX_FILE: index }, stdin: paths.map((it) => `${it}\n`).join("") })
  const changes = linesOf(yield* git(["diff-files", "--name-status", "--ignore-submodules=dirty"]))
  const having = (states: string): Array<string> =>
    changes.filter((line) => states.includes(line.charAt(0))).map((line) => line.slice(2))
  const [conflicted] = having("U")
  if (conflicted !== undefined) return yield* refuse(`${conflicted} has a conflict that is not resolved`)

  const excluded = hidden.map((folder) => `:(exclude,literal)${folder}`)
  const untracked = linesOf(yield* git(["ls-files", "--others", "--exclude-standard", "--", ".", ...excluded]))
  // A name that ends in a slash is a repository of its own.
  const added = [...having("AMT"), ...untracked.filter((name) => !/\/"?$/.test(name))]
  const filtered = linesOf(yield* git(["check-attr", "--stdin", "filter"], added)).find(
    (line) => !/: (?:unspecified|unset)$/.test(line),
  )
  // Without its filter, a file meant for LFS would go in whole, and one meant for git-crypt in plain text.
  if (filtered !== undefined) return yield* refuse(`a changed file needs a filter, and none is run (${filtered})`)

  yield* git(["update-index", "--force-remove", "--stdin"], having("D"))
  yield* git(["update-index", "--add", "--remove", "--replace", "--stdin"], added)
  return yield* git(["write-tree"])
})

/** Moves the branch and installs the index under git's own lock. It is never cut short, so no lock is left behind. */
const publish = Effect.fnUntraced(function* (
  repository: Repository.Repository,
  staged: string,
  commit: string,
  parent: string | null,
) {
  const index = path.join(repository.gitDir, "index")
  const lock = `${index}.lock`
  yield* Effect.mapError(
    copyIndex(staged, lock),
    ({ problem }) => new AdapterFailed({ tool: NAME, problem: `the index cannot be locked (${problem})` }),
  )
  yield* Effect.gen(function* () {
    const unknown = (problem: string) => new OutcomeUnknown({ tool: NAME, problem: `commit ${commit}: ${problem}` })
    const moved = yield* repository.attempt(["update-ref", "-m", "commit: by Lodestar", "HEAD", commit, parent ?? ""])
    if (moved.exitCode === -1) return yield* unknown("git was stopped while it moved the branch")
    if (moved.exitCode !== 0) return yield* repository.failure(moved)
    yield* Effect.mapError(
      Repository.onDisk(NAME, () => fs.rename(lock, index)),
      ({ problem }) => unknown(problem),
    )
  }).pipe(Effect.onError(() => Effect.ignore(Repository.onDisk(NAME, () => fs.rm(lock)))))
}, Effect.uninterruptible)

export const commitTool = (git: Installed, worktree: string, state: string) => {
  const hidden = isInside(worktree, state) ? [path.relative(worktree, state)] : []

  const run = Effect.fnUntraced(function* ({ message }: CommitInput, { expected }: Invocation) {
    const repository = yield* Repository.open(git, NAME, worktree)
    const inGitDir = (name: string) => Repository.inspect(NAME, path.join(repository.gitDir, name))
    const head = yield* headOf(repository)
    if (canonical(head) !== canonical(expected.head)) return yield* refuse("HEAD has moved since this was approved")
    for (const name of UNFINISHED) {
      if (yield* inGitDir(name)) return yield* refuse(`a merge, rebase, revert or cherry-pick is under way (${name})`)
    }

    const index = path.join(repository.scratch, "staged")
    if (yield* inGitDir("index")) yield* copyIndex(path.join(repository.gitDir, "index"), index)
    const tree = yield* stageAll(repository, index, hidden)
    const listing = head.commit === null ? ["ls-tree", tree] : ["diff-tree", head.commit, tree]
    const files = linesOf(yield* repository.run(listing.toSpliced(1, 0, "-r", "--name-only")))
    if (files.length === 0) return yield* new AdapterFailed({ tool: NAME, problem: "there is nothing to commit" })

    const parents = head.commit === null ? [] : ["-p", head.commit]
    const commit = yield* repository.run(["commit-tree", ...parents, tree], { stdin: `${message.trim()}\n` })
    yield* publish(repository, index, commit, head.commit)
    return { commit, branch: head.ref?.replace(/^refs\/heads\//, "") ?? null, files_changed: files.length }
  }, Effect.scoped)

  return Tool.make({
    name: NAME,
    description: `Commit every change in the repository at ${worktree}. Hooks do not run.`,
    level: "L3",
    targets: [],
    records: ["commit"],
    input: strict({
      message: text("The commit message.", MAX_MESSAGE_LENGTH).pipe(
        Schema.filter((it) => it.trim() !== "" || "a commit needs a message"),
        Schema.filter((it) => !/[^\P{Cc}\t\r\n]/u.test(it) || "a message has no control characters"),
      ),
    }),
    output: CommitResult,
    preconditions: [
      Precondition.unchanged("head", () => Effect.scoped(Effect.flatMap(Repository.open(git, NAME, worktree), headOf))),
    ],
    run,
  })
}
