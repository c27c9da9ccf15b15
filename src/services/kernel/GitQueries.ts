/**
 * Asks the installed git about a repository that may be hostile. A repository's settings can name programs, so every
 * query here switches off the ones that it could reach: the file system monitor, filters, hooks, pagers, submodules,
 * diff drivers, signature checks, and the transports that a partial clone would fetch with.
 * No query writes or takes a lock.
 */

import { spawnSync } from "node:child_process"
import { existsSync } from "node:fs"
import * as path from "node:path"
import type { Answer, Change, Comparison, Git } from "../../domain/kernel/Git.ts"
import * as Paths from "../../domain/shared/Paths.ts"

const TIMEOUT_MS = 3000
const MAX_OUTPUT_BYTES = 64 * 2 ** 20

type Setting = readonly [key: string, value: string]

const NO_PROGRAMS: ReadonlyArray<Setting> = [
  ["core.fsmonitor", ""],
  ["core.hooksPath", "/dev/null"],
  ["log.showSignature", "false"],
  // `git diff` would otherwise write the index, whatever GIT_OPTIONAL_LOCKS says.
  ["diff.autoRefreshIndex", "false"],
]

/** Git 2.31 is the first that reads settings from the environment. An older one does not show this setting. */
const CANARY = "filter.lodestar.required"

const environment = (root: string, settings: ReadonlyArray<Setting>): NodeJS.ProcessEnv => {
  // The user's own settings say what is ignored and whose repositories are safe. No other variable is passed on.
  const { HOME, XDG_CONFIG_HOME, PATH = "" } = process.env
  const isOutside = (folder: string): boolean => path.isAbsolute(folder) && !Paths.ancestors(folder).includes(root)
  return {
    HOME,
    XDG_CONFIG_HOME,
    PATH: [...PATH.split(path.delimiter).filter(isOutside), "/usr/bin"].join(path.delimiter),
    LC_ALL: "C",
    GIT_OPTIONAL_LOCKS: "0",
    GIT_LITERAL_PATHSPECS: "1",
    GIT_NO_LAZY_FETCH: "1",
    GIT_ALLOW_PROTOCOL: "none",
    GIT_CONFIG_COUNT: String(settings.length),
    ...Object.fromEntries(
      settings.flatMap(([key, value], at) => [
        [`GIT_CONFIG_KEY_${at}`, key],
        [`GIT_CONFIG_VALUE_${at}`, value],
      ]),
    ),
  }
}

/** Gives the NUL-separated records that git prints, or undefined if it fails. */
const run = (
  root: string,
  args: ReadonlyArray<string>,
  settings: ReadonlyArray<Setting>,
): Array<string> | undefined => {
  const { status, stdout } = spawnSync("git", ["--no-pager", "-C", root, `--work-tree=${root}`, ...args], {
    cwd: "/",
    env: environment(root, [...NO_PROGRAMS, ...settings]),
    stdio: ["ignore", "pipe", "ignore"],
    encoding: "utf8",
    timeout: TIMEOUT_MS,
    killSignal: "SIGKILL",
    maxBuffer: MAX_OUTPUT_BYTES,
  })
  return status === 0 ? stdout.split("\0").filter((record) => record !== "") : undefined
}

/** Git has no switch for all filters, so each one that the settings define is emptied by name. */
const withoutFilters = (root: string): Array<Setting> | undefined => {
  const keys = run(root, ["config", "-z", "--name-only", "--get-regexp", "^filter\\."], [[CANARY, ""]])
  // A name that is not UTF-8 could not be given back to git.
  if (keys === undefined || !keys.includes(CANARY) || keys.some((key) => key.includes("\uFFFD"))) return undefined
  return keys.map((key) => [key, ""])
}

const ask = <A>(
  location: string,
  args: ReadonlyArray<string>,
  read: (records: ReadonlyArray<string>, root: string) => A,
): Answer<A> => {
  if (location.includes("\0")) return "no-answer"
  const root = Paths.ancestors(location).find((folder) => existsSync(path.join(folder, ".git")))
  if (root === undefined) return "no-repository"
  const settings = withoutFilters(root)
  const records = settings && run(root, args, settings)
  return records === undefined ? "no-answer" : read(records, root)
}

const stateOf = (code: string): Change["state"] => {
  if (code === "??") return "untracked"
  if (code === "!!") return "ignored"
  if (/^(?:[ D]D|D )$/.test(code)) return "deleted"
  return code.endsWith(" ") ? "staged" : "modified"
}

const STATUS = [
  "status",
  "--porcelain",
  "-z",
  "--no-renames",
  "--untracked-files=all",
  "--ignored=matching",
  "--ignore-submodules=all",
]

const countCommits = (folder: string, args: ReadonlyArray<string>): Answer<number> =>
  ask(folder, ["rev-list", "--count", "--ignore-missing", ...args, "--"], ([count]) => Number(count))

const PLAIN_DIFF = ["--no-ext-diff", "--no-textconv", "--no-renames", "--no-color", "--ignore-submodules=all"]

const compare = (comparison: Comparison, output: ReadonlyArray<string>, location: string): Array<string> => [
  ...(comparison.kind === "diff"
    ? ["diff", ...(comparison.staged ? ["--cached"] : [])]
    : ["log", "--format=", "--no-follow", `--max-count=${comparison.commits}`]),
  ...PLAIN_DIFF,
  ...output,
  ...(comparison.revisions === "all" ? ["--all"] : ["--end-of-options", ...comparison.revisions]),
  "--",
  location,
]

export const git: Git = {
  changes: (location) =>
    ask(location, [...STATUS, "--", location], (records, root) =>
      records.map((record) => ({
        path: path.resolve(root, record.slice(3)),
        state: stateOf(record.slice(0, 2)),
        isFolder: record.endsWith("/"),
      })),
    ),
  tracked: (location) =>
    ask(location, ["ls-files", "-z", "--", location], (names, root) => names.map((name) => path.join(root, name))),
  hookFolders: (folder) =>
    // The last value is the one that switches hooks off for this query.
    ask(folder, ["config", "-z", "--path", "--get-all", "core.hooksPath"], (values, root) =>
      values.slice(0, -1).map((value) => path.resolve(root, value)),
    ),
  stashes: (folder) => countCommits(folder, ["--walk-reflogs", "refs/stash"]),
  unmerged: (folder, branches) =>
    countCommits(
      folder,
      branches === "all"
        ? ["--branches", "--not", "--remotes"]
        : [
            ...branches.map((name) => `refs/heads/${name}`),
            "--not",
            ...branches.map((name) => `--exclude=${name}`),
            "--branches",
            "--remotes",
            "--tags",
          ],
    ),
  compared: (location, comparison) =>
    ask(location, compare(comparison, ["--name-only", "-z"], location), (names, root) => [
      ...new Set(names.map((name) => path.join(root, name))),
    ]),
  patch: (file, comparison) => ask(file, compare(comparison, ["--patch", "--text"], file), (text) => text.join("")),
}
