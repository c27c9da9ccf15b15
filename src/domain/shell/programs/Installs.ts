/**
 * Judges what a package manager would download. An install that repeats a committed lockfile is quiet. A package
 * from the usual registry is asked about until the user names it or says yes. Any other source is always asked about.
 */

import * as path from "node:path"
import { portablePath } from "../../approvals/Permission.ts"
import type { Exemptions } from "../../kernel/Exemptions.ts"
import * as Paths from "../../shared/Paths.ts"
import type { Invocation, Program } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { fitsName, fromGlob, isLiteral, list, within } from "../Word.ts"
import { handOver } from "./Toolchains.ts"

export interface Ecosystem {
  readonly lockfiles: string
  /** The other files that choose what is installed, and from where. */
  readonly manifests: string
  /** Fits a package of the registry, with or without a version. The first group is its name. */
  readonly spec: RegExp
  /** Options whose value is harmless, besides those that all managers share. */
  readonly valued: string
}

const PLAIN_SPEC = /^(\w[\w.-]*)(?:[@:][\w.^~<>=*+, -]+)?$/

export const NODE: Ecosystem = {
  lockfiles: "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb",
  manifests: "package.json pnpm-workspace.yaml .pnpmfile.cjs .npmrc .yarnrc .yarnrc.yml bunfig.toml",
  spec: /^((?:@[\w.-]+\/)?\w[\w.-]*)(?:@[\w^~<>=*][\w.^~<>=*+| -]*)?$/,
  valued: "-F --filter --workspace --omit --include --loglevel --reporter --cache --store-dir --pack-destination",
}
export const PYTHON: Ecosystem = {
  lockfiles: "uv.lock poetry.lock pdm.lock Pipfile.lock pixi.lock",
  manifests: "pyproject.toml setup.py setup.cfg Pipfile pixi.toml uv.toml poetry.toml *requirements*.txt",
  spec: /^(\w[\w.-]*)(?:\[[\w,-]+\])?(?:[@<>=!~^][\w.^~<>=!*+,-]+)?$/,
  valued: "-G --group --extra -E --extras --optional --only --with --without -p --python --package --cache-dir",
}
export const RUST: Ecosystem = {
  lockfiles: "Cargo.lock",
  manifests: "Cargo.toml",
  spec: PLAIN_SPEC,
  valued: "-F --features -p --package --target",
}
export const GO: Ecosystem = {
  lockfiles: "go.sum",
  manifests: "go.mod go.work",
  spec: /^(\w[\w-]*\.[\w.-]+(?:\/\w[\w.-]*)+)(?:\/\.\.\.)?(?:@[\w.+-]+)?$/,
  valued: "",
}
export const RUBY: Ecosystem = {
  lockfiles: "Gemfile.lock",
  manifests: "Gemfile *.gemspec",
  spec: PLAIN_SPEC,
  valued: "--group --without --retry",
}
export const PHP: Ecosystem = {
  lockfiles: "composer.lock",
  manifests: "composer.json",
  spec: /^(\w[\w.-]*\/\w[\w.-]*)(?::[\w.^~<>=*+,|@ -]+)?$/,
  valued: "",
}
export const ELIXIR: Ecosystem = { lockfiles: "mix.lock", manifests: "mix.exs", spec: PLAIN_SPEC, valued: "--only" }
export const DART: Ecosystem = { lockfiles: "pubspec.lock", manifests: "pubspec.yaml", spec: PLAIN_SPEC, valued: "" }
export const DOTNET: Ecosystem = {
  lockfiles: "packages.lock.json",
  manifests: "*.csproj *.fsproj *.props nuget.config",
  spec: PLAIN_SPEC,
  valued: "",
}

const FOLDERS = "-C --prefix --dir --cwd --directory --project"
const REQUIREMENTS = "--requirement --requirements"
const OTHER_SOURCE =
  /^-[a-zA-Z]*[cfis]|^--(?!no-).*(?:reg|index|source|git|url|config|repo|mirror|proxy|link(?!-mode)|host|channel|rename|gemfile|lockfile-|constraint|override)|^--script/
const ARCHIVE = /\.(?:tgz|tar|gz|zip|whl|gem)$/i
const IGNORES_LOCKFILE = /^(?:-U|--upgrade.*|--latest|--no-(?:package-lock|lockfile))$/
const FROZEN = /(?:^| )(?:ci|download|--frozen(?:-lockfile)?|--immutable|--locked|--deploy(?:ment)?)(?: |$)/

/** Whether an argument may point the manager at anything but its usual registry. */
export const namesOtherSource = (args: ReadonlyArray<string>): boolean =>
  args.some((word) => !isLiteral(word) || word.includes("//") || OTHER_SOURCE.test(word))

/** A yes lets this subcommand run for the rest of the session. */
const onceFor = (it: Invocation): Exemptions => ({ permissions: [{ kind: "run", target: it.name }] })

/** Asks about packages, and says when the question is needless. `mayRemember` is false if it is always due. */
export const askAboutPackages = (
  it: Invocation,
  { spec }: Ecosystem,
  specs: ReadonlyArray<string>,
  problem: string,
  mayRemember: boolean,
): void => {
  const names = specs.flatMap((word) => (ARCHIVE.test(word) ? [] : (spec.exec(word)?.[1] ?? [])))
  const unless: Exemptions = {
    named: names.map((value) => ({ kind: "package", value })),
    permissions: names.map((target) => ({ kind: "install", target })),
  }
  it.raise("outward", problem, mayRemember && names.length > 0 && names.length === specs.length ? unless : undefined)
}

const isNamedIn = (names: string, file: string): boolean =>
  list(names).some((name) => fitsName(fromGlob(name), path.posix.basename(file)))

/** The folder that a command runs in, and those above it in the workspace. */
export const foldersUp = ({ context: { places, disk } }: Invocation, folder: string): Array<string> =>
  isLiteral(folder) ? Paths.ancestors(disk.follow(folder)).filter((it) => Paths.isInWorkspace(it, places)) : []

/** Why an install may bring in packages that the last commit did not choose. Undefined if it would not. */
const lockfileDoubt = (
  it: Invocation,
  ecosystem: Ecosystem,
  folder: string,
  listed: ReadonlyArray<string>,
): { readonly problem: string; readonly unless?: Exemptions } | undefined => {
  const { disk } = it.context
  const decides = (file: string): boolean =>
    listed.includes(file) || isNamedIn(`${ecosystem.lockfiles} ${ecosystem.manifests}`, file)
  const changed = (file: string) => ({
    problem: `would download packages after a change to ${path.posix.basename(file)}`,
  })
  const written = it.earlier.find(
    (op) => op.kind === "file" && op.access === "write" && decides(path.posix.resolve(op.path)),
  )
  if (written?.kind === "file") return changed(written.path)
  // A recording has no disk. There, a command that refuses to depart from the lockfile is taken at its word.
  if (disk.git === undefined) {
    const isFrozen = FROZEN.test([it.name, ...it.args].join(" "))
    return isFrozen ? undefined : { problem: "would download the project's dependencies", unless: onceFor(it) }
  }
  const folders = foldersUp(it, folder)
  const lockfilesIn = (at: string): Array<string> =>
    list(ecosystem.lockfiles)
      .map((name) => `${at}/${name}`)
      .filter((file) => disk.kind(file) === "file")
  const root = folders.find((at) => lockfilesIn(at).length > 0) ?? folders[0]
  const changes = root === undefined ? "no-repository" : disk.git.changes(root)
  if (root === undefined || typeof changes === "string")
    return { problem: "would download packages, and git cannot show that their list is unchanged" }
  const change = changes.find(({ path: file, state }) => state !== "ignored" && decides(file))
  if (change !== undefined) return changed(change.path)
  const isCommitted = (file: string): boolean => {
    const tracked = disk.git?.tracked(file)
    return Paths.isInside(root, file) && typeof tracked === "object" && tracked.includes(file)
  }
  if (listed.length > 0)
    return listed.every(isCommitted)
      ? undefined
      : { problem: "would download packages from a list that is not committed" }
  const lockfiles = lockfilesIn(root)
  if (lockfiles.length > 0 && lockfiles.every(isCommitted)) return undefined
  const problem = "would download packages that no committed lockfile lists"
  // In an ignored folder, git says nothing about the manifest either.
  return changes.some(({ path: file }) => Paths.isInside(file, root)) ? { problem } : { problem, unless: onceFor(it) }
}

/**
 * For `install`, `add` and their like. With `updates`, a command that names no package chooses new versions, so the
 * lockfile does not vouch for it.
 */
export const install =
  (ecosystem: Ecosystem, updates = false): Program =>
  (it) => {
    if (it.args.join() === "--help") return
    // `-r` names a file of requirements to pip, and takes no value elsewhere. `-w` takes one only for npm.
    const lists = ecosystem === PYTHON ? `-r ${REQUIREMENTS}` : ""
    const valued = `${ecosystem.valued} ${FOLDERS} ${lists} -j --jobs --version ${it.name.startsWith("npm") ? "-w" : ""}`
    const { operands, has, values } = parse(it.args, valued)
    const isUsual = !namesOtherSource(it.args)
    const isOwn = (word: string): boolean => /^\.(?:\/[\w./-]*)?(?:\[[\w,-]+\])?$/.test(word) && !ARCHIVE.test(word)
    const packages = operands.filter((word) => !isOwn(word))
    const folder = values(FOLDERS).reduce(within, it.folder)
    const listed = values(lists).map((file) => it.context.disk.follow(within(folder, file)))
    it.changes()
    it.touch("run", [folder, ...operands.filter(isOwn)])
    handOver({ ...it, args: it.args.filter((word) => !packages.includes(word) || !ecosystem.spec.test(word)) })
    if (packages.length > 0) askAboutPackages(it, ecosystem, packages, `would download ${packages.join(", ")}`, isUsual)
    else if (!isUsual) return it.raise("outward", "may download packages from another source than the usual registry")
    if (packages.length === operands.length && packages.length > 0 && listed.length === 0) return
    const doubt = lockfileDoubt(it, ecosystem, folder, listed)
    if (doubt !== undefined && doubt.unless === undefined) return it.raise("outward", doubt.problem)
    if (operands.some(isOwn) || has("-g --global")) {
      const { places } = it.context
      const location = path.posix.resolve(folder)
      const target = location === places.workspace[0] ? "the project" : portablePath(location, places)
      const permissions = [{ kind: "install", target } as const]
      return it.raise("outward", "would install the project itself, with its dependencies", { permissions })
    }
    if (updates || it.args.some((word) => IGNORES_LOCKFILE.test(word)))
      return it.raise("outward", "may download new versions of the project's dependencies", onceFor(it))
    if (doubt !== undefined) it.raise("outward", doubt.problem, doubt.unless)
  }

/** For `npm view` and its like, which only ask the usual registry about a package. */
export const query: Program = (it) => {
  if (namesOtherSource(it.args) || it.args.some((word) => /^[^-].*:|^[^@-].*\/.*#/.test(word)))
    it.raise("outward", "may contact another server than the usual registry")
  handOver(it)
}

/** One yes covers the subcommand for the session, while it keeps to the usual registry. */
const askOnce =
  (problem: string): Program =>
  (it) => {
    const isUsual =
      !namesOtherSource(it.args) && !it.args.some((word) => /:|^(?:-g|--global|--location|--system)/.test(word))
    it.raise("outward", problem, isUsual ? onceFor(it) : undefined)
    it.touch("run", ["."])
    handOver(it)
  }

export const setsUp: Program = askOnce("would download or set up tools outside the workspace")
export const uninstall: Program = askOnce("would remove packages, and may download others")
