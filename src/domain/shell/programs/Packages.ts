import { saysIrreversible } from "../Destructive.ts"
import { each, type Program, type Table } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { DEEP, isLiteral, list, STAR, UNKNOWN } from "../Word.ts"
import { dlx, inEnvironment, npx, uvx } from "./Environments.ts"
import {
  askAboutPackages,
  DART,
  DOTNET,
  ELIXIR,
  GO,
  install,
  NODE,
  PHP,
  PYTHON,
  query,
  RUBY,
  RUST,
  setsUp,
  uninstall,
} from "./Installs.ts"
import { javascript } from "./Interpreters.ts"
import { build, checkTasks, fetches, formatter, taskRunner, withSubcommands } from "./Toolchains.ts"
import { leading, wrapper } from "./Wrappers.ts"

const all = (names: string, program: Program): Record<string, Program> => Object.fromEntries(each(names, program))

/** Yarn, pnpm and Bun run a program of that name if there is no such script. */
const script: Program = (it) => {
  const start = it.args.findIndex((word) => !word.startsWith("-"))
  const name = it.args[start] ?? ""
  checkTasks(it, [name])
  // Each manager has this script built in.
  if (name === "env") it.raise("secret", "prints the environment")
  if (it.name === "bun run" && it.args.some((word) => /^(?:-[ep]?|--eval|--print)$/.test(word))) javascript(it)
  if (!isLiteral(name)) it.raise("unclear", "runs a script that cannot be known before it runs")
  if (!/^(?:npm|pnpm run)/.test(it.name) && it.isKnown(name)) it.run(it.args.slice(start))
  build(it)
}

const BUILT_IN = list(`
  publish unpublish deprecate login logout adduser owner team access token tag dist-tag link unlink global set get import deploy
  patch setup self-update env plugin npm pm install-test it workspaces recursive multi m`)

const scriptOrBuiltIn: Program = (it) => {
  const [manager = "", name = ""] = it.name.split(" ")
  if (BUILT_IN.includes(name)) return fetches(it)
  if (manager === "bun" && /[./]/.test(name)) return javascript({ ...it, args: [name, ...it.args] })
  return script({ ...it, args: [name, ...it.args] })
}

const QUIET = "test t start build ls list ll why explain prefix root bin help fund query licenses prune rebuild"
const VALUED = "-C --prefix --dir --cwd -F --filter --loglevel"
/** With a name or a URL, it packs what it downloads. */
const pack: Program = (it) =>
  parse(it.args, "--pack-destination -w --workspace").operands.length > 0 ? install(NODE)(it) : build(it)

/** With no operand, or with `get`, `npm version` and `npm pkg` only show what the manifest says. */
const manifest: Program = (it) => {
  const { operands, has } = parse(it.args, "-w --workspace")
  const folder = has("-w --workspace --workspaces -ws") ? `${DEEP}/` : ""
  if (operands.length > 0 && operands[0] !== "get") it.touch("write", [`./${folder}package.json`])
  build(it)
}

/** Settings hold tokens too, so only one named setting is shown unasked. */
const config: Program = (it) => {
  const [verb, key = "", ...rest] = parse(it.args).operands
  if (
    verb !== "get" ||
    rest.length > 0 ||
    !/^[a-z][\w.-]*$/i.test(key) ||
    /auth|token|pass|key|cert|proxy|registries|scopes/i.test(key)
  )
    fetches(it)
}

/** `npm create vite` runs the package `create-vite`. */
const create: Program = (it) => {
  const start = it.args.findIndex((word) => !word.startsWith("-"))
  if (start === -1) return build(it)
  return dlx({
    ...it,
    args: it.args.map((word, at) => (at === start ? word.replace(/^(@[^/]*\/)?/, "$1create-") : word)),
  })
}

const COMMON = {
  ...all("install i ci add a fetch", install(NODE)),
  ...all("update up upgrade dedupe", install(NODE, true)),
  ...all("remove rm uninstall un", uninstall),
  ...all("view v info show search outdated ping whoami", query),
  ...all("run run-script", script),
  ...all("pkg version", manifest),
  ...all("init create", create),
  ...all("exec x", npx),
  ...all("store cache", withSubcommands("path dir status verify ls list")),
  audit: (it) =>
    it.args.some((word) => /^(?:--)?fix/.test(word))
      ? install(NODE, true)({ ...it, args: it.args.filter((word) => word !== "fix") })
      : query(it),
  pack,
  config,
} satisfies Record<string, Program>

const manager: Program = (it) => {
  if (it.name === "bun" && /^(?:-[ep]|--eval|--print)$/.test(it.args[0] ?? "")) return javascript(it)
  if (it.name === "yarn" && it.args.every((word) => /^--(?!version|help|cwd)/.test(word)))
    return install(NODE)(it.subcommand("install", it.args))
  const workspace: Program = (inner) => void it.run([it.name, ...inner.args.slice(1)])
  const exec: Program = (inner) =>
    it.name === "pnpm" && !/^-/.test(inner.args[0] ?? "")
      ? inEnvironment({ ...NODE, manifests: "", lockfiles: "" }, "node_modules/.bin")(inner)
      : npx(inner)
  const npm = withSubcommands("", all("info audit", query))
  return withSubcommands(QUIET, { ...COMMON, dlx, exec, npm, workspace, "*": scriptOrBuiltIn }, VALUED)(it)
}

const corepack: Program = (it) => {
  const [, name] = /^(npm|npx|pnpm|pnpx|yarn)(?:@[\w.+-]+)?$/.exec(it.args[0] ?? "") ?? []
  if (name !== undefined) return it.run([name, ...it.args.slice(1)])
  return withSubcommands("", all("enable prepare install use up", setsUp))(it)
}

const pip = withSubcommands("list show freeze check help tree debug", {
  ...all("install download sync", install(PYTHON)),
  uninstall,
  index: query,
  cache: withSubcommands("dir info list"),
})

const pythonProject = withSubcommands(
  "build check show list tree venv version test fmt format export info graph help",
  {
    ...all("sync install add", install(PYTHON)),
    ...all("lock update", install(PYTHON, true)),
    ...all("env python cache", withSubcommands("list info find dir pin show", { install: setsUp })),
    tool: withSubcommands("list dir", { run: uvx, install: install(PYTHON), ...all("uninstall upgrade", setsUp) }),
    run: inEnvironment(PYTHON, ".venv/bin"),
    // Conda's `init` edits the shell's profile.
    init: (it) => (/conda|mamba/.test(it.name) ? fetches(it) : build(it)),
    ...all("activate deactivate", () => undefined),
    remove: uninstall,
    search: query,
    pip,
  },
  "--directory --project -C",
)

const bundle: Program = (it) =>
  it.args.length === 0
    ? install(RUBY)(it.subcommand("install", []))
    : withSubcommands("list show info check platform version binstubs", {
        ...all("install add", install(RUBY)),
        ...all("update lock", install(RUBY, true)),
        remove: uninstall,
        outdated: query,
        exec: inEnvironment(RUBY, "bin"),
      })(it)

const composer = withSubcommands(
  "list show info why depends licenses check validate dump-autoload dumpautoload test lint",
  {
    ...all("install i require", install(PHP)),
    ...all("update u", install(PHP, true)),
    ...all("outdated audit search", query),
    ...all("run run-script", taskRunner),
    remove: uninstall,
    exec: inEnvironment(PHP, "vendor/bin"),
  },
)

/** `go run` and `go list` download a module that is given with a version. */
const goModule: Program = (it) => {
  const modules = it.args.filter((word) => /^[\w.-]+\/.*@/.test(word))
  const mayRemember = !it.args.some(saysIrreversible)
  if (modules.length > 0) askAboutPackages(it, GO, modules, `would download ${modules.join(", ")}`, mayRemember)
  build(it)
}

/** `go list ./...` prints the import paths of the module's packages. */
const goList: Program = (it) => {
  goModule(it)
  const manifest = isLiteral(it.folder) ? it.context.disk.text?.(`${it.folder}/go.mod`) : undefined
  const module = /^module +([\w./-]+)/m.exec(manifest ?? "")?.[1]
  const isPlain = it.args.length > 0 && it.args.every((word) => word.startsWith("./"))
  return module !== undefined && isPlain ? `${module}/${DEEP}/${STAR}` : UNKNOWN
}

/** Go's folders are taken to be at their defaults. Wherever they are, a change to them is outside the workspace. */
const goEnv: Program = (it) => {
  if (it.args.some((word) => /^-[wu]$/.test(word))) it.raise("outward", "would change settings outside the workspace")
  if (it.variableSet(/^GO(?:PATH|MODCACHE|ENV)$/) !== undefined) return UNKNOWN
  if (it.args.join() === "GOPATH") return `${it.userHome}/go`
  return it.args.join() === "GOMODCACHE" ? `${it.userHome}/go/pkg/mod` : UNKNOWN
}

const go = withSubcommands(
  "build test vet version generate tool clean fix work help",
  {
    ...all("run doc", goModule),
    list: goList,
    ...all("get install", install(GO, true)),
    fmt: formatter(),
    mod: withSubcommands("init edit graph why verify", {
      ...all("download vendor", install(GO)),
      tidy: install(GO, true),
    }),
    env: goEnv,
  },
  "-C",
)

const cargo: Program = (it) => {
  if (it.args.some((word) => word.startsWith("--config"))) it.raise("unclear", "--config can run another program")
  return withSubcommands(
    `build b check c test t nextest run r bench clippy fmt fix doc clean tree metadata expand new init remove rm version help
    llvm-cov tarpaulin insta rustc rustdoc miri machete udeps bloat pkgid locate-project verify-project package`,
    {
      ...all("add fetch vendor", install(RUST)),
      ...all("install update generate-lockfile", install(RUST, true)),
      ...all("search info outdated audit deny", query),
      xtask: taskRunner,
    },
  )(it)
}

/** In `mise exec node@22 -- npm test`, the command follows `--`. */
const afterTools: Program = (it) => {
  const end = it.args.indexOf("--")
  if (end === -1 || !it.args.slice(0, end).every((word) => /^(?:--using=)?\w[\w.@-]*$/.test(word))) return fetches(it)
  return it.run(it.args.slice(end + 1))
}

const versionManager = (special: Record<string, Program>): Program =>
  withSubcommands(
    "list ls ls-remote use current which where show version versions root prefix local rehash reshim doctor",
    {
      install: setsUp,
      ...special,
    },
  )

const nix: Program = (it) => {
  const [verb, option, ...command] = it.args
  return verb === "develop" && /^(?:-c|--command)$/.test(option ?? "") ? it.run(command) : withSubcommands("fmt")(it)
}

const dart = withSubcommands("analyze test format build run fix compile doctor devices clean gen-l10n", {
  pub: withSubcommands("deps run", { ...all("get add", install(DART)), upgrade: install(DART, true), outdated: query }),
})

const DOTNET_PROJECT = /^[\w/.-]+\.(?:slnx?|\w+proj)$/
const withoutProject =
  (program: Program): Program =>
  (it) => {
    it.touch(
      "use",
      it.args.slice(0, 1).filter((word) => DOTNET_PROJECT.test(word)),
    )
    return program({ ...it, args: it.args.filter((word, at) => at > 0 || !DOTNET_PROJECT.test(word)) })
  }

/** `dotnet publish` fills a folder, unless a property such as `PublishProfile` sends it to a server. */
const dotnetBuild: Program = (it) => {
  if (it.args.some((word) => /^[-/].*(?:Publish(?:Profile|Container|Url)|Container\w+=|Deploy)|^@/i.test(word)))
    it.raise("outward", "may publish to a server")
  build(it)
}

const dotnet: Program = (it) => {
  const [first = "", ...args] = it.args
  if (first.endsWith(".dll")) return it.run([first.includes("/") ? first : `./${first}`, ...args])
  return withSubcommands("test run format clean new sln list watch pack", {
    ...all("build publish msbuild", dotnetBuild),
    restore: (inner) => install(DOTNET)({ ...inner, args: inner.args.filter((word) => !DOTNET_PROJECT.test(word)) }),
    add: withoutProject(withSubcommands("reference", { package: install(DOTNET) })),
    ef: withSubcommands("", { migrations: withSubcommands("add list script has-pending-model-changes") }),
    tool: withSubcommands("list"),
    csharpier: formatter(),
  })(it)
}

/** Package managers. What runs the project's own scripts is quiet, and what publishes is not. */
export const PACKAGES: Table = [
  ...each("pnpm yarn bun", manager),
  ...each("npx bunx", npx),
  ...each("uv poetry pipenv pdm hatch rye pixi conda mamba micromamba", pythonProject),
  ...each("bundle bundler", bundle),
  ...each("dart flutter", dart),
  ...each("pyenv rbenv nodenv goenv jenv asdf", versionManager({ exec: wrapper() })),
  ...Object.entries<Program>({
    npm: withSubcommands(QUIET, COMMON, `${VALUED} -w --workspace`),
    pnpx: dlx,
    nvm: versionManager({ exec: wrapper("", 1) }),
    fnm: versionManager({ exec: wrapper("--using") }),
    volta: versionManager({ run: wrapper("--node --npm --pnpm --yarn") }),
    mise: versionManager({
      ...all("exec x", afterTools),
      ...all("run r", taskRunner),
      use: setsUp,
      tasks: withSubcommands("ls"),
    }),
    rustup: versionManager({
      run: wrapper("", 1),
      ...all("toolchain target component", withSubcommands("list", all("add install", setsUp))),
    }),
    direnv: withSubcommands("status version", {
      exec: (it) => {
        it.touch("run", it.args.slice(0, 1))
        return it.run(leading(it, "", 1).operands)
      },
    }),
    gem: withSubcommands("list which contents build", {
      install: install(RUBY, true),
      ...all("search info outdated", query),
    }),
    deno: withSubcommands("test check lint fmt bench info", { run: javascript, task: script }),
    mix: withSubcommands("compile test format credo dialyzer deps deps.compile deps.tree help phx.routes", {
      "deps.get": install(ELIXIR),
    }),
    dotnet,
    playwright: withSubcommands("test show-report show-trace", { install: setsUp }),
    corepack,
    composer,
    cargo,
    uvx,
    pip,
    nix,
    go,
  }),
]
