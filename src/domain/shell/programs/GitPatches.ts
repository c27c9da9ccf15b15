import type { Comparison } from "../../kernel/Git.ts"
import type { Invocation } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { isLiteral } from "../Word.ts"

/** How far back `git log -p` is searched for a secret file. */
const MOST_COMMITS = 1000

const VALUED = "-n --max-count --author --grep --since --until -S -G"
const PATCH = "-p -u -U --patch --unified --patch-with-stat --word-diff --color-words"
const NO_PATCH = "-s --no-patch --stat --numstat --shortstat --name-only --name-status --summary --raw --check --quiet"

/** `git diff`, `show` and `log -p` print the text of files that they do not name. */
export const showsPatches = (it: Invocation): void => {
  const end = it.args.includes("--") ? it.args.indexOf("--") : it.args.length
  const { operands, has, values } = parse(it.args.slice(0, end), VALUED)
  const byDefault = it.name === "git diff" || it.name === "git show"
  if (!(byDefault || it.name === "git log") || has("--no-index")) return
  if (!has(PATCH) && (!byDefault || has(NO_PATCH))) return
  const isPath = (word: string): boolean =>
    end === it.args.length && (/^f/.test(it.kind(word)) || /[*\uFDD1]/.test(word))
  const paths = [...operands.filter(isPath), ...it.args.slice(end + 1)]
  const given = operands.filter((word) => !isPath(word))
  // `HEAD:name` shows that one file, which is judged by its name.
  const revisions = given.filter((word) => !/^[^{]*:/.test(word))
  if (revisions.length === 0 && given.length > 0) return
  const limit = Number(values("-n --max-count").at(-1) ?? it.args.find((word) => /^-\d+$/.test(word))?.slice(1))
  const isOneEach = it.name === "git show" && !revisions.some((word) => word.includes(".."))
  const commits = isOneEach ? 1 : Math.min(limit || MOST_COMMITS, MOST_COMMITS)
  const comparisons = (): Array<Comparison> => {
    // A revision that only the shell knows may be any commit.
    if (!revisions.every(isLiteral) || has("--all --branches --remotes --tags")) {
      const history: Comparison = { kind: "log", revisions: "all", commits: MOST_COMMITS }
      return it.name === "git diff" ? [history, { kind: "diff", revisions: ["HEAD"], staged: false }] : [history]
    }
    if (it.name === "git diff") return [{ kind: "diff", revisions, staged: has("--cached --staged") }]
    return isOneEach && revisions.length > 1
      ? revisions.map((revision) => ({ kind: "log", revisions: [revision], commits }))
      : [{ kind: "log", revisions, commits }]
  }
  // A pattern is taken for the whole repository, unless its ending rules out a secret file, as `*.ts` does.
  const places = paths
    .filter((word) => !/[*\uFDD1]\.(?!env|json|ya?ml|toml|pem|key|tfstate)\w+$/.test(word) && !/^:[!^(]/.test(word))
    .map((word) => (isLiteral(word) && !/[*?[]|^:/.test(word) ? word : it.repository()))
  const isEverywhere = paths.every((word) => word.startsWith(":"))
  for (const path of isEverywhere ? [it.repository()] : places)
    for (const comparison of comparisons()) it.exposes({ kind: "show", path, comparison })
}

export const showsStash = (it: Invocation, entry = "0"): void => {
  const { has } = parse(it.args)
  if (!has(PATCH)) return
  const stash = /^\d+$/.test(entry) ? `stash@{${entry}}` : entry
  const path = it.repository()
  it.exposes({ kind: "show", path, comparison: { kind: "diff", revisions: [`${stash}^`, stash], staged: false } })
  // The third parent of a stash holds its untracked files.
  if (has("-u --include-untracked --only-untracked"))
    it.exposes({ kind: "show", path, comparison: { kind: "log", revisions: [`${stash}^3`], commits: 1 } })
}
