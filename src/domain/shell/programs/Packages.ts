import { each, type Invocation, type Program, type Table } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { DEEP, isLiteral, list } from "../Word.ts"
import { javascript } from "./Interpreters.ts"
import { build, checkTasks, fetches, handOver, withSubcommands } from "./Toolchains.ts"
import { leading } from "./Wrappers.ts"

const isInstalled = (it: Invocation, program: string): boolean =>
  ["", "../", "../../"].some((up) => it.kind(`${up}node_modules/.bin/${program}`) === "file")

/** A known program is judged as itself. Any other is the project's own if it is installed there, and else a download. */
const runPackage = (it: Invocation, [given = "", ...args]: ReadonlyArray<string>): void => {
  const program = given.replace(/(?<=.)@[^/]*$/, "")
  const isOwn = isLiteral(program) && !it.isKnown(program) && isInstalled(it, program)
  if (program !== given || program.startsWith("@") || /^[^./][^/]*\/|:/.test(program))
    it.raise("outward", "downloads a package and runs it")
  it.run([isOwn ? `./node_modules/.bin/${program}` : program, ...args])
}

const npx: Program = (it) => {
  const { operands, has, values } = leading(it, "-p --package -c --call -w --workspace")
  const own = it.args.slice(0, it.args.length - operands.length)
  if (has("-p --package -y --yes --registry")) it.raise("outward", "downloads a package and runs it")
  handOver({ ...it, args: own.filter((word) => word.startsWith("-")) })
  for (const code of values("-c --call")) it.runShell(code)
  if (operands.length > 0)
    runPackage(
      it,
      operands.filter((word, at) => at !== 1 || word !== "--"),
    )
}

const download: Program = (it) => {
  it.raise("outward", "downloads a package and runs it")
  runPackage(it, leading(it, "-p --package --from --with").operands)
}

/** Yarn, pnpm and Bun run a program of that name if there is no such script. */
const script: Program = (it) => {
  const start = it.args.findIndex((word) => !word.startsWith("-"))
  const name = it.args[start] ?? ""
  checkTasks(it, [name])
  // Each manager has this script built in.
  if (name === "env") it.raise("secret", "prints the environment")
  if (it.name === "bun run" && it.args.some((word) => /^(?:-[ep]?|--eval|--print)$/.test(word))) javascript(it)
  if (!isLiteral(name)) it.raise("unclear", "runs a script that cannot be known before it runs")
  if (!it.name.startsWith("npm") && it.isKnown(name)) it.run(it.args.slice(start))
  build(it)
}

const BUILT_IN = list(`
  install i ci add a remove rm uninstall un update up upgrade upgrade-interactive dedupe publish unpublish deprecate login logout
  adduser whoami owner team access token tag dist-tag audit outdated info view show search link unlink global config set get
  create import fetch deploy patch store cache setup self-update env plugin npm pm dlx rebuild install-test it workspaces recursive multi m`)

const scriptOrBuiltIn: Program = (it) => {
  const [manager = "", name = ""] = it.name.split(" ")
  if (BUILT_IN.includes(name)) return fetches(it)
  if (manager === "bun" && /[./]/.test(name)) return javascript({ ...it, args: [name, ...it.args] })
  return script({ ...it, args: [name, ...it.args] })
}

const QUIET = "test t start build ls list ll why explain prefix root bin help"
const VALUED = "-C --prefix --dir --cwd -F --filter --loglevel"
/** With a name or a URL, it packs what it downloads. */
const pack: Program = (it) =>
  parse(it.args, "--pack-destination -w --workspace").operands.length > 0 ? fetches(it) : build(it)

/** With no operand, or with `get`, `npm version` and `npm pkg` only show what the manifest says. */
const manifest: Program = (it) => {
  const { operands, has } = parse(it.args, "-w --workspace")
  const folder = has("-w --workspace --workspaces -ws") ? `${DEEP}/` : ""
  if (operands.length > 0 && operands[0] !== "get") it.touch("write", [`./${folder}package.json`])
  build(it)
}

const COMMON = { pack, pkg: manifest, version: manifest, run: script, "run-script": script, exec: npx, x: npx }

const init: Program = (it) => (it.args.every((word) => word.startsWith("-")) ? build(it) : fetches(it))

const manager: Program = (it) => {
  if (it.name === "bun" && /^(?:-[ep]|--eval|--print)$/.test(it.args[0] ?? "")) return javascript(it)
  const workspace: Program = (inner) => void it.run([it.name, ...inner.args.slice(1)])
  return withSubcommands(QUIET, { ...COMMON, init, dlx: download, workspace, "*": scriptOrBuiltIn }, VALUED)(it)
}

/** `uv run pytest`, `bundle exec rspec`. */
const inEnvironment: Program = (it) => {
  const { operands, has } = leading(it, "-p --python -n --name --extra --group --package --with")
  const [program = ""] = operands
  if (has("--with --with-requirements --index --env-file --directory --project") || program.includes("://"))
    it.raise("outward", "may download packages or load other settings")
  it.run(
    program.endsWith(".py") || has("-m --module")
      ? ["python", ...(has("-m --module") ? ["-m"] : []), ...operands]
      : operands,
  )
}

const pip = withSubcommands("list show freeze check help")

/** Package managers. What installs or publishes is held, and what runs the project's own scripts is not. */
export const PACKAGES: Table = [
  ["npm", withSubcommands(QUIET, { ...COMMON, init }, `${VALUED} -w --workspace`)],
  ...each("pnpm yarn bun", manager),
  ...each("npx bunx", npx),
  ...each("pnpx uvx", download),
  ...each("pip", pip),
  ...each(
    "uv poetry pipenv pdm hatch conda",
    withSubcommands("build check show list tree venv version test fmt", { run: inEnvironment, pip }),
  ),
  ...each("bundle composer", withSubcommands("list show check validate dump-autoload test", { exec: inEnvironment })),
  ...each("gem nvm rustup pyenv", withSubcommands("list ls use current which show versions")),
  ["deno", withSubcommands("test check lint fmt bench info", { run: javascript, task: script })],
]
