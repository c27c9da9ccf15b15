/** Commands that run a program from a package: `npx`, `uvx`, `uv run`, `bundle exec` and their like. */

import * as path from "node:path"
import { saysIrreversible } from "../Destructive.ts"
import type { Invocation, Program } from "../Invocation.ts"
import { isLiteral, list } from "../Word.ts"
import { askAboutPackages, type Ecosystem, foldersUp, NODE, namesOtherSource, PYTHON } from "./Installs.ts"
import { handOver } from "./Toolchains.ts"
import { leading } from "./Wrappers.ts"

/** The nearest file or folder of that name, here or above. */
const nearest = (it: Invocation, name: string): string | undefined =>
  foldersUp(it, it.folder)
    .map((folder) => `${folder}/${name}`)
    .find((file) => /^(?:file|folder)$/.test(it.kind(file)))

const optionsOf = (it: Invocation, operands: ReadonlyArray<string>): ReadonlyArray<string> =>
  it.args.slice(0, it.args.length - operands.length)

/** Judges a command that would download `specs`. A program that the tables know is judged as itself too. */
const downloadAndRun = (
  it: Invocation,
  ecosystem: Ecosystem,
  specs: ReadonlyArray<string>,
  operands: ReadonlyArray<string>,
): void => {
  const [given, ...args] = operands
  const program = ecosystem.spec.exec(given ?? "")?.[1] ?? given?.replace(/(?<=.)@.*/s, "") ?? ""
  const mayRemember =
    !namesOtherSource(optionsOf(it, operands)) &&
    (it.isKnown(program) || (args.every(isLiteral) && !args.some(saysIrreversible)))
  askAboutPackages(it, ecosystem, specs, `would download and run ${specs.join(", ")}`, mayRemember)
  if (given === undefined) return
  const name = path.posix.basename(program)
  if (it.isKnown(name)) it.run([name, ...args])
  else if (specs.includes(given)) handOver({ ...it, args })
  else it.run(operands)
}

const nodeRunner =
  (downloads: "always" | "if missing"): Program =>
  (it) => {
    const { operands, values } = leading(it, "-p --package -c --call -w --workspace")
    const words = operands.filter((word, at) => at !== 1 || word !== "--")
    const [program, ...args] = words
    const options = optionsOf(it, operands).filter((word) => word.startsWith("-"))
    handOver({ ...it, args: options })
    for (const code of values("-c --call")) it.runShell(code)
    if (values("-p --package").length > 0) return downloadAndRun(it, NODE, values("-p --package"), words)
    if (program === undefined) return
    if (/^[./]/.test(program) || !isLiteral(program)) return void it.run(words)
    const name = path.posix.basename(program)
    const isOwn = NODE.spec.exec(program)?.[1] === program && downloads === "if missing"
    const own = isOwn
      ? nearest(it, program === name ? `node_modules/.bin/${name}` : `node_modules/${program}`)
      : undefined
    // Without `--yes`, a known tool is taken to be installed. The project may keep its packages elsewhere.
    const isTaken =
      isOwn && program === name && it.isKnown(name) && !options.some((word) => /^(?:-y|--yes|--reg)/.test(word))
    if (own === undefined && !isTaken) return downloadAndRun(it, NODE, [program], words)
    it.run([it.isKnown(name) ? name : (own ?? name), ...args])
  }

export const npx: Program = nodeRunner("if missing")
export const dlx: Program = nodeRunner("always")

export const uvx: Program = (it) => {
  const { operands, values } = leading(it, "-p --python --from --spec --with")
  const from = values("--from --spec")
  if (operands.length === 0) return
  downloadAndRun(it, PYTHON, [...(from.length > 0 ? from : operands.slice(0, 1)), ...values("--with")], operands)
}

/** Whether a manifest or lockfile names a program. Poetry and Bundler keep the programs themselves elsewhere. */
const isDeclared = (it: Invocation, { manifests, lockfiles }: Ecosystem, program: string): boolean =>
  list(`${manifests} ${lockfiles}`).some((name) => {
    const file = nearest(it, name)
    return (
      file !== undefined &&
      it.context.disk
        .text?.(file)
        ?.split(/[^\w-]+/)
        .includes(program)
    )
  })

/** For `uv run` or `bundle exec`, which download no program. `programs` is where the project's own are installed. */
export const inEnvironment =
  (ecosystem: Ecosystem, programs: string): Program =>
  (it) => {
    const { operands, has, values } = leading(
      it,
      "-p --python -n --name -e --extra --group --package --with --env-file --directory --project",
    )
    const [program = "", ...args] = operands
    const options = optionsOf(it, operands)
    const added = values("--with")
    if (program.includes("://") || namesOtherSource(options) || options.some((word) => word.startsWith("--with-")))
      it.raise("outward", "may download packages from another source than the project's lockfile")
    if (added.length > 0) askAboutPackages(it, ecosystem, added, `would download ${added.join(", ")}`, true)
    it.touch("read", values("--env-file"))
    it.touch("run", values("--project"))
    return it.inFolder(values("--directory"), () => {
      if (has("-m --module")) return it.run(["python", "-m", ...operands])
      if (program.endsWith(".py") || program === "-") return it.run(["python", ...operands])
      if (!/^\w[\w.:-]*$/.test(program) || it.isKnown(program)) return it.run(operands)
      const file = `./${programs}/${program}`
      const isOwn = it.kind(file) === "unseen" || added.includes(program) || isDeclared(it, ecosystem, program)
      return it.run([nearest(it, `${programs}/${program}`) ?? (isOwn ? file : program), ...args])
    })
  }
