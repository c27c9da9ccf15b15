import { wildcard } from "../../../domain/shared/Text.ts"

export type Entry = readonly [key: string, value: string]

/** Reads the output of `git config --list --null`. A key with no value is a boolean that is on. */
export const parse = (listing: string): Array<Entry> =>
  listing
    .split("\0")
    .filter((record) => record !== "")
    .map((record) => {
      const end = record.indexOf("\n")
      return end === -1 ? [record, "true"] : [record.slice(0, end), record.slice(end + 1)]
    })

/** Settings that run a program, redirect git, or add to what it sends. */
const REFUSED = [
  "url.*",
  "credential.*",
  "filter.*",
  "include.*",
  "includeif.*",
  "protocol.*",
  "pager.*",
  "gpg.*program",
  "gpg.*command",
  "sequence.editor",
  "remote.*.proxy",
  "remote.*.vcs",
  "remote.*pack",
  ...["askpass", "sshcommand", "gitproxy", "fsmonitor", "hookspath", "pager", "editor", "worktree"].map(
    (key) => `core.${key}`,
  ),
  ...["proxy", "ssl", "extraheader", "cookie", "curloptresolve"].map((key) => `http.*${key}*`),
]

/** The only settings that git is given. They describe the repository, and none names a program or a place. */
const CARRIED = [
  ...["filemode", "symlinks", "ignorecase", "precomposeunicode", "autocrlf", "eol", "sharedrepository"].map(
    (key) => `core.${key}`,
  ),
  "branch.*.remote",
  "branch.*.merge",
  "remote.*.fetch",
]

const among = (patterns: ReadonlyArray<string>, key: string): boolean =>
  patterns.some((pattern) => wildcard(pattern.toLowerCase(), key.toLowerCase()))

/** A key's middle part can be a URL with a password in it, so that is left out. */
export const refused = (entries: ReadonlyArray<Entry>, ignored: ReadonlyArray<string>): Array<string> => [
  ...new Set(
    entries.flatMap(([key]) => (among(REFUSED, key) && !among(ignored, key) ? key.replace(/\..*\./s, ".*.") : [])),
  ),
]

export const carried = (entries: ReadonlyArray<Entry>): Array<Entry> => entries.filter(([key]) => among(CARRIED, key))

export const lookup = (entries: ReadonlyArray<Entry>, key: string): string | undefined =>
  entries.findLast(([name]) => name === key)?.[1]

/** A config file that says only how the repository is stored, which git will not take from the environment. */
export const formatFile = (entries: ReadonlyArray<Entry>): string =>
  [
    "[core]\nrepositoryformatversion = 1\n[extensions]",
    ...(lookup(entries, "extensions.objectformat") === "sha256" ? ["objectformat = sha256"] : []),
    ...(lookup(entries, "extensions.refstorage") === "reftable" ? ["refstorage = reftable"] : []),
    "",
  ].join("\n")

/** Settings as git takes them from its environment, where no other user's `ps` shows them. */
export const asEnvironment = (entries: ReadonlyArray<Entry>): Record<string, string> =>
  Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(entries.length)],
    ...entries.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ])
