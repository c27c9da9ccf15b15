import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Tool from "../../../domain/kernel/Tool.ts"
import type { ClaimDraft } from "../../../domain/memory/Extractor.ts"
import { count } from "../../../domain/shared/Text.ts"
import * as Repository from "./Repository.ts"
import type { Installed } from "./Runner.ts"

export const StatusResult = Schema.Struct({
  repository: Schema.String,
  /** Null when HEAD is detached. */
  branch: Schema.NullOr(Schema.String),
  detached: Schema.Boolean,
  /** Null before the first commit. */
  commit: Schema.NullOr(Schema.String),
  /** Against the upstream branch as last fetched or pushed; 0 if there is none. */
  ahead: Schema.Int,
  behind: Schema.Int,
  /** `state` is the two letters of `git status --short`. */
  dirty: Schema.Array(Schema.Struct({ path: Schema.String, state: Schema.String })),
  truncated: Schema.Boolean,
})
export type StatusResult = typeof StatusResult.Type

const NAME = "git.status"

/** In `--porcelain=v2`, how many fields come before the path in each kind of record. */
const FIELDS_BEFORE_PATH: Readonly<Record<string, number>> = { "1": 8, u: 10, "?": 1 }

const parse = (text: string): Omit<StatusResult, "repository" | "truncated"> => {
  // What follows the last NUL is empty, or a record that was cut.
  const records = text
    .split("\0")
    .slice(0, -1)
    .map((record) => record.split(" "))
  const header = (name: string): Array<string> =>
    records.find(([kind, key]) => kind === "#" && key === `branch.${name}`)?.slice(2) ?? []
  const [[branch = "(detached)"], [commit = "(initial)"]] = [header("head"), header("oid")]
  const [ahead = 0, behind = 0] = header("ab").map((it) => Math.abs(Number(it)))
  return {
    branch: branch === "(detached)" ? null : branch,
    detached: branch === "(detached)",
    commit: commit === "(initial)" ? null : commit,
    ahead,
    behind,
    dirty: records.flatMap((fields) => {
      const [kind = "", letters = ""] = fields
      const start = FIELDS_BEFORE_PATH[kind]
      const state = kind === "?" ? "??" : letters.replaceAll(".", " ")
      return start === undefined ? [] : [{ path: fields.slice(start).join(" "), state }]
    }),
  }
}

const claims = ({ repository, branch, dirty, ahead, behind, truncated }: StatusResult): Array<ClaimDraft> =>
  [
    { says: branch === null ? "is on no branch" : `is on branch ${branch}`, relation: "branch", object: branch },
    {
      says: `has ${truncated ? "at least " : ""}${count(dirty.length, "changed file")}`,
      relation: "dirty_count",
      object: dirty.length,
    },
    { says: `is ${ahead} ahead of its upstream and ${behind} behind`, relation: "sync", object: { ahead, behind } },
  ].map(({ says, ...predicate }) => ({
    statement: `${repository} ${says}`,
    predicate: { subject: repository, ...predicate },
    quality: "direct_observation",
  }))

export const statusTool = (git: Installed, worktree: string) =>
  Tool.make({
    name: NAME,
    description: `Show the branch and the changed files of the repository at ${worktree}.`,
    level: "L0",
    input: Schema.Struct({}).annotations({ jsonSchema: { type: "object", properties: {} } }),
    output: StatusResult,
    extract: claims,
    run: Effect.fnUntraced(function* () {
      const repository = yield* Repository.open(git, NAME, worktree)
      // To see whether a submodule is dirty, git would run inside it, under the submodule's own config.
      const args = ["status", "--porcelain=v2", "--branch", "-z", "--no-renames", "--ignore-submodules=dirty"]
      const ended = yield* repository.attempt(args, { maxBytes: git.settings.max_output_bytes })
      if (ended.exitCode !== 0) return yield* repository.failure(ended)
      return { repository: worktree, ...parse(ended.stdout.text), truncated: ended.stdout.truncated }
    }, Effect.scoped),
  })
