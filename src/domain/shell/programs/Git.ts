import type { Invocation, Program } from "../Invocation.ts"
import { each } from "../Invocation.ts"
import { type Options, parse } from "../Options.ts"
import { ANY, DEEP, fromGlob, isLiteral, NUMBER, STAR, UNKNOWN } from "../Word.ts"
import { applyPatch } from "./Files.ts"
import { GIT_REMOTE, held } from "./GitRemote.ts"
import { apply, orHere, readsWhole, type Usage } from "./Usage.ts"
import { leading } from "./Wrappers.ts"

/** Settings that name no program and no place. */
const PLAIN_SETTING =
  /^(?:user\.(?:name|email)|color\.\w+|advice\.\w+|init\.defaultbranch|commit\.gpgsign|pull\.(?:rebase|ff)|merge\.conflictstyle|core\.(?:quotepath|autocrlf|filemode|ignorecase))(?:=|$)|^(?:core\.(?:pager|editor)|sequence\.editor)=(?:cat|true|:|)$/i

const checkSetting = (it: Invocation, setting: string): void => {
  if (/^(?:core\.hookspath|include|hook\.|init\.templatedir)/i.test(setting))
    it.raise("forbidden", "changes git's hooks")
  else if (!PLAIN_SETTING.test(setting)) it.raise("outward", "changes a setting that can make git run another program")
}

/** In a pathspec, `*` crosses folders, and `:/` is the top. */
const pathspec = (word: string): string => {
  if (word.startsWith(":")) return /^:[!^]|^:\(exclude/.test(word) ? "" : UNKNOWN
  return /[*?[]/.test(word) ? fromGlob(word, ANY).replace(/[^/]*$/, `${DEEP}/$&`) : word
}

/** `HEAD:.env` is that file all the same. */
const shownFile = (word: string): string => fromGlob(word.replace(/^[^:]*:(?:\d:)?/, ""))

const TEXTS = "--author --grep --since --until -S -G -e"

const reading: Program = (it) => {
  const { operands, has } = apply(it, {
    valued: TEXTS,
    writes: "--output",
    reads: "--contents",
    unclear: "--open-files-in-pager",
  })
  const paths = it.name === "git grep" && !has("-e") ? operands.slice(1) : operands
  if (it.name === "git grep" && has("-O")) it.raise("unclear", "runs another program")
  if (has("--no-index --no-exclude-standard")) readsWhole(it, orHere(paths))
  it.touch("read", paths.map(shownFile))
  return has("--name-only") || (it.name === "git grep" && has("-l")) ? listed(it, paths) : UNKNOWN
}

/** Tracked files are taken to be those that are not hidden, unless one is asked for. */
const listed = (it: Invocation, operands: ReadonlyArray<string>): string => {
  const star = parse(it.args).has("-o --others --untracked --no-index") ? ANY : STAR
  const isSearch = (word: string): boolean => word.includes("*") || it.kind(word) === "folder"
  const found = orHere(operands.filter(isSearch)).map((word) =>
    word.includes("*") ? fromGlob(word, star).replace(/[^/]*$/, `${DEEP}/$&`) : `${word}/${DEEP}/${star}`,
  )
  return [...found, ...operands.filter((word) => !isSearch(word))].join("\n")
}

/** It changes the repository that it runs in, which must be the workspace's. */
const local = (it: Invocation, usage: Usage = {}): Options => {
  it.changes()
  it.touch("run", ["."])
  return apply(it, { ...usage, unclear: `--pathspec-from-file ${usage.unclear ?? ""}` })
}

const discards = (it: Invocation): void => it.raise("outward", "discards files that git cannot bring back")

const checkout: Program = (it) => {
  const { operands, has } = local(it, { valued: "-b -B -c -C --orphan -s --source" })
  if (has("-f --force --discard-changes")) discards(it)
  if (it.name === "git switch" || (has("--staged -S") && !has("--worktree -W"))) return
  const isBranch = (word: string, at: number): boolean =>
    it.name === "git checkout" &&
    at === 0 &&
    it.args[0] !== "--" &&
    !/^[.:]|[*?[]/.test(word) &&
    isLiteral(word) &&
    (operands.length > 1 || !/^f/.test(it.kind(word)))
  it.touch("write", operands.filter((word, at) => !isBranch(word, at)).map(pathspec), true)
}

const config: Program = (it) => {
  const { operands, has } = parse(it.args, "-f --file --type --default")
  const [first = "", ...rest] = operands
  const isVerb = /^(?:set|unset|edit|rename-section|remove-section)$/.test(first)
  const changes =
    isVerb ||
    has("--unset --unset-all -e --edit --remove-section --rename-section") ||
    (rest.length > 0 && first !== "get" && !has("--get --get-all --get-regexp"))
  it.touch(changes ? "write" : "read", parse(it.args, "-f --file").values("-f --file"))
  if (!changes && operands.every(isLiteral)) return
  if (has("--global --system")) it.raise("outward", "changes settings outside the workspace")
  checkSetting(it, (isVerb ? rest[0] : first) ?? "")
  local(it)
}

const SUBCOMMANDS: ReadonlyMap<string, Program> = new Map([
  ...each(
    "diff log show blame annotate grep shortlog whatchanged cat-file diff-tree diff-index diff-files range-diff",
    reading,
  ),
  ...each(
    "status ls-tree check-ignore check-attr describe name-rev for-each-ref show-ref show-branch cherry count-objects fsck version",
    (it) => it.touch("look", parse(it.args).operands),
  ),
  ...each("rev-parse merge-base rev-list", (it) => {
    apply(it, { writes: "--output" })
    return it.args.some((word) => word.startsWith("--") && !/^--(?:short|verify|count|abbrev-ref)$/.test(word))
      ? UNKNOWN
      : NUMBER
  }),
  ...each("commit tag merge revert cherry-pick notes", (it) => {
    const { operands } = local(it, {
      valued: "-m --message --author --date -C -c",
      reads: "-F --file -t --template",
      unclear: "--strategy",
    })
    if (it.name === "git commit") it.touch("read", operands)
  }),
  ...each("symbolic-ref update-ref", (it) => void local(it)),
  ...each("reflog gc", (it) => {
    const { operands, has } = local(it)
    if (has("--prune") || /^(?:expire|delete|drop)$/.test(operands[0] ?? "")) discards(it)
  }),
  ...each("checkout switch restore", checkout),
  ...GIT_REMOTE,
  ...each("apply am", (it) => {
    const { operands, has } = local(it, { unclear: "--unsafe-paths --directory -p" })
    it.touch("read", operands)
    if (has("--apply") || !has("--check --stat --numstat --abort --continue --skip"))
      applyPatch(it, operands.some((word) => word !== "-") ? UNKNOWN : it.stdin)
  }),
  ...Object.entries<Program>({
    config,
    branch: (it) => (it.args.join() === "--show-current" ? NUMBER : void local(it)),
    "ls-files": (it) => listed(it, parse(it.args).operands),
    add: (it) => {
      const { operands, has } = local(it)
      const added = operands.map((word) => fromGlob(word))
      if (has("-f --force")) readsWhole(it, orHere(added))
      else it.touch("read", added)
    },
    rm: (it) => {
      const { operands, has } = local(it)
      if (!has("--cached")) it.touch("write", operands.map(pathspec), true)
    },
    mv: (it) => void it.run(["mv", ...local(it).operands]),
    init: (it) =>
      it.touch(
        "write",
        local(it, { valued: "-b --initial-branch", unclear: "--template --separate-git-dir" }).operands,
      ),
    reset: (it) => (local(it).has("--hard") ? discards(it) : undefined),
    clean: (it) => (local(it, { valued: "-e --exclude" }).has("-n --dry-run") ? undefined : discards(it)),
    stash: (it) => {
      const { operands, has } = local(it, { valued: "-m --message", writes: "--output" })
      if (has("-u -a --include-untracked --all") && operands[0] !== "show")
        it.raise("outward", "takes away untracked files, which may be the agent's settings")
    },
    rebase: (it) => {
      for (const code of local(it, { valued: "-x --exec --onto", unclear: "-s --strategy" }).values("-x --exec"))
        it.runShell(code)
    },
    bisect: (it) =>
      void (it.args[0] === "run" ? it.run(local({ ...it, args: ["--", ...it.args.slice(1)] }).operands) : local(it)),
    worktree: (it) =>
      it.touch("write", local(it, { valued: "-b -B" }).operands.slice(1, it.args[0] === "move" ? 3 : 2), true),
    "format-patch": (it) => void local(it, { writes: "-o --output-directory --output" }),
    archive: (it) => void local(it, { writes: "-o --output", unclear: "--remote --exec" }),
  }),
])

export const git: Program = (it) => {
  const { operands, has, values } = leading(it, "-C -c --git-dir --work-tree --namespace --config-env")
  const [name, ...args] = operands
  for (const setting of values("-c")) checkSetting(it, setting)
  if (has("--git-dir --work-tree --exec-path --config-env"))
    it.raise("unclear", "is pointed at another repository or program")
  if (name === undefined) return
  if (name === "rev-parse" && args.join() === "--show-toplevel" && it.kind(".git") !== "absent" && !has("-C"))
    return it.folder
  // An alias may stand for anything.
  const subcommand = SUBCOMMANDS.get(name) ?? held("is not a git command that Lodestar knows")
  return it.inFolder(values("-C"), () => subcommand(it.subcommand(name, args)))
}
