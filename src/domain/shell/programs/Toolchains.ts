import * as path from "node:path"
import type { Operation } from "../../coding/Operation.ts"
import { each, type Invocation, type Program, type Table } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { checkScript, checkTask } from "../tasks/Tasks.ts"
import { fromGlob, isUnknown, list, within } from "../Word.ts"
import { sameCommandAgain } from "./Unknown.ts"
import { asksForHelp } from "./Usage.ts"

const OUTPUT =
  /^(?:-o|--?(?:out(?:put)?(?:-?(?:dir|file|path|document))?|(?:target|dist|build|cache)-?dir|dest(?:ination)?|coverprofile|junit-?xml))$/i
/** It fills or empties a whole folder. */
const OUTPUT_FOLDER = /^--(?:out(?:put)?-?dir|basetemp)$/i
const FOLDER = /^(?:-C|--(?:prefix|cwd|dir|directory|manifest-path|project|root))$/
const RUNS_ANOTHER =
  /^--?(?:exec|toolexec|vettool|wrapper|eval|shell|script-shell|node-options|userconfig|fplugin|test-command)$/
const REMOTE =
  /^(?:[\w.-]+=)?(?:git\+)?(?:https?|ftp|wss?|ssh):\/\/(?!(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?(?:\/|$))/i

/** Any argument of a program that is not understood in full may name a file, as in `--config=x`, `-d @x` or `-ox`. */
export const useArguments = (it: Invocation): void => {
  for (const [at, word] of it.args.entries()) {
    const [, joined, rest] = /^(-?-?[\w.-]+)=(.*)$/s.exec(word) ?? /^(-[a-zA-Z])([/.~@].*)$/s.exec(word) ?? []
    const option = joined ?? it.args[at - 1] ?? ""
    const value = (rest ?? word).replace(/^@(?![\w-]+\/)|^file:\/\//, "").replace(/^~(?=\/)/, () => it.userHome)
    if (!isUnknown(value) && (/^-|\n|^\w+:\/\//.test(value) || value.length > 1000)) continue
    if (OUTPUT_FOLDER.test(option)) it.touch("write", [value], true)
    else if (OUTPUT.test(option)) it.touch("write", [value])
    else it.touch(FOLDER.test(option) ? "run" : "use", [value])
  }
}

/** For a program of the project, or one that runs the project's code. */
export const handOver = (it: Invocation): void => {
  useArguments(it)
  if (it.args.some((word) => RUNS_ANOTHER.test(word.replace(/=.*/s, ""))))
    it.raise("unclear", "has an option that runs another program")
  if (it.args.some((word) => REMOTE.test(word))) it.raise("outward", "is given a URL, so it may use the network")
}

export const build: Program = (it) => {
  if (asksForHelp(it)) return
  it.changes()
  it.touch("run", ["."])
  checkOwnCommand(it)
  checkTask(it)
  handOver(it)
}

/** The name of a script or task often says that it ships something. */
export const checkTasks = (
  it: Invocation,
  tasks: ReadonlyArray<string>,
  shipping = /(?:^|:)(?:deploy|publish|upload|push|release(?![a-z]))/i,
): void => {
  const task = tasks.find((word) => !word.startsWith("-") && shipping.test(word))
  if (task !== undefined) it.raise("outward", `runs ${task}, which may publish or install`)
}

/** A script of the project, such as `scripts/deploy.sh`. */
export const runFile = (it: Invocation, file: string): void => {
  it.touch("run", [file])
  it.changes()
  // A yes to reading from a host is not a yes to running what it serves.
  const location = path.posix.resolve(within(it.currentFolder(), file))
  const isDownload = (earlier: Operation): boolean =>
    earlier.kind === "file" &&
    earlier.access === "write" &&
    /^(?:curl|wget|https?|xhs?)$/.test(earlier.by) &&
    path.posix.resolve(earlier.path) === location
  if (it.earlier.some(isDownload)) it.raise("unclear", "would run a file that this command downloads")
  checkScript(it, file)
  checkTasks(it, [file], /(?:^|\/)(?:deploy|publish|upload|push|release)(?:\.\w+)?$/i)
}

/** Arguments by which a build tool runs what the command line says, in place of the project's own tasks. */
const OWN_COMMAND: ReadonlyArray<readonly [program: RegExp, argument: RegExp]> = [
  [/^g?make$/, /^-[a-zA-Z]*E|^[^=]*!=|\$[({]/],
  [/^just$/, /^-[a-zA-Z]*c|^--command/],
  [/^rake$/, /^-[eEp]|^--exec/],
  [/^(?:nx|tox)$/, /^(?:exec|e)$/],
  [/^mvn/, /(?:^|:)exec(?:-maven-plugin)?:|^dependency:get$/],
  [/^(?:nodemon|gotestsum)$/, /^(?:-x|--raw-command|--post-run-command)/],
  [/^ghc$/, /^-e$/],
  [/^(?:cmake|gcc|g\+\+|cc|c\+\+|clang|rustc)/, /^\/dev\/(?:stdin|fd\/)|^-$/],
]

const checkOwnCommand = (it: Invocation): void => {
  const name = it.name.toLowerCase()
  if (OWN_COMMAND.some(([program, argument]) => program.test(name) && it.args.some((word) => argument.test(word))))
    it.raise("outward", "runs code that is not the project's")
}

export const taskRunner: Program = (it) => {
  if (/^g?make$/i.test(it.name) && parse(it.args, "-C -f -j -I -o -W").has("-p --print-data-base"))
    it.raise("secret", "prints the environment")
  for (const setting of it.args.filter((word) => /^\w+=/.test(word))) it.setsVariable(setting)
  it.touch(
    "run",
    it.args.flatMap((word, at) =>
      /^(?:-f|--file|--makefile)$/.test(it.args[at - 1] ?? "") ? [word === "-" ? "/dev/stdin" : word] : [],
    ),
  )
  checkTasks(it, it.args, /(?:^|:)(?:deploy|publish(?!ToMavenLocal$)|upload|push|release:)/i)
  // To these, a release is an upload, and not a kind of build.
  if (/^(?:rake|cargo xtask)$/.test(it.name) && !it.args.includes("--dry-run"))
    checkTasks(it, it.args.slice(0, 1), /^release$/)
  if (/^(?:nx|turbo)$/.test(it.name)) checkTasks(it, it.args, /^(?:release|login|link|connect)$/)
  // To Maven, installing is the last step of a build.
  if (!it.name.startsWith("mvn")) checkTasks(it, it.args, /^(?:un)?install$/)
  build(it)
}

/** With `option`, only that makes it write. */
export const formatter =
  (option?: RegExp): Program =>
  (it) => {
    const writes =
      option === undefined
        ? !it.args.some((word) => /^--(?:check|diff|dry-run)$/.test(word))
        : it.args.some((word) => option.test(word))
    const isOperand = (word: string, at: number): boolean =>
      !word.startsWith("-") && !/^(?:-c|--config|--ignore-path)$/.test(it.args[at - 1] ?? "")
    // Only what may be a path, as `check` in `biome check --write` is none.
    const paths = it.args.filter(isOperand).filter((word) => /[./]/.test(word) || it.kind(word) === "folder")
    if (writes)
      it.touch(
        "write",
        paths.map((word) => fromGlob(word)),
      )
    build(it)
  }

/** A tool that is quiet only for the subcommands listed. */
export const withSubcommands =
  (quiet: string, special: Readonly<Record<string, Program>> = {}, valued = ""): Program =>
  (it) => {
    const isValue = (at: number): boolean => list(valued).includes(it.args[at - 1] ?? "")
    const start = it.args.findIndex((word, at) => !/^[-+]/.test(word) && !isValue(at))
    if (start === -1)
      return it.args.length === 1 && /^(?:-[vVh]|--(?:version|help|info|list(?:-\w+)?))$/.test(it.args[0] ?? "")
        ? undefined
        : it.raise("outward", "may use the network")
    const name = it.args[start] ?? ""
    const before = it.args.slice(0, start)
    // An option that is not listed may have taken the seeming subcommand for its value.
    const mayBeValue =
      /^-[^=]*$/.test(before.at(-1) ?? "") &&
      !/^(?:-[sqrv]|--(?:silent|quiet|recursive|offline|locked|workspaces|workspace-root|no-cache|parallel))$/.test(
        before.at(-1) ?? "",
      ) &&
      !(it.name === "pnpm" && before.at(-1) === "-w")
    if (mayBeValue && it.args.slice(start + 1).some((word) => !word.startsWith("-")))
      it.raise("unclear", "has an option that hides which subcommand runs")
    handOver({ ...it, args: before })
    const folders = before.flatMap((word, at) => {
      const [, option = before[at - 1] ?? "", value = word] = /^(-[^=]*)=(.*)$/s.exec(word) ?? []
      return FOLDER.test(option) ? [value] : []
    })
    // A package manager reads these wherever they stand.
    const shared = before.filter((word) => /^-[gi]$|^--(?:.*reg|index|global|config)/.test(word))
    const inner = it.subcommand(name, [...it.args.slice(start + 1), ...shared])
    return it.inFolder(folders, () => {
      if (Object.hasOwn(special, name)) return special[name]?.(inner)
      if (list(quiet).includes(name)) return build(inner)
      if (special["*"] !== undefined) return special["*"](inner)
      return unlisted(inner)
    })
  }

export const fetches: Program = (it) => {
  if (it.args.length === 1 && it.args[0] === "--help") return
  if (/ (?:publish|push|upload|deploy)$/.test(it.name)) it.raise("outward", "would publish to a server")
  else
    it.raise(
      "outward",
      / (?:i|ci|install|add|get|update|upgrade|sync)$/.test(it.name)
        ? "downloads packages"
        : "may use the network or act outside the workspace",
    )
  useArguments(it)
}

const unlisted: Program = (it) => {
  const unless = sameCommandAgain(it)
  if (unless === undefined || it.args.join() === "--help") return fetches(it)
  it.raise("outward", "may use the network or act outside the workspace", unless)
  useArguments(it)
}

const cmake: Program = (it) => {
  if (it.args.some((word) => /^(?:-E|--install|install)$/.test(word)))
    it.raise("outward", "may act outside the workspace")
  build(it)
}

/** Compilers, test runners, linters and build tools. They run the project's code, which only a sandbox can confine. */
export const TOOLCHAINS: Table = [
  ...each(
    `tsc tsgo vue-tsc svelte-check vitest jest mocha ava tap cypress esbuild rollup webpack tsup tsdown swc babel parcel
    vite next nuxt astro tailwindcss postcss sass typedoc knip madge publint attw storybook
    pytest py.test unittest mypy pyright basedpyright ty pylint flake8 bandit tox nox sphinx-build py_compile compileall
    doctest json.tool django-admin uvicorn flask
    rustc golangci-lint staticcheck gcc g++ cc c++ clang clang++ clang-tidy ld ar ctest pkg-config cloc tokei
    javac java kotlinc scalac swiftc ghc rspec phpunit phpstan psalm pest shellcheck actionlint hadolint yamllint protoc
    nodemon depcheck dependency-cruiser depcruise jscpd cspell size-limit api-extractor graphql-codegen openapi-typescript
    rolldown rspack unbuild svelte-kit react-scripts vue-cli-service html-validate htmlhint commitlint
    pyflakes pycodestyle pydocstyle pyrefly vulture radon codespell pydoc gunicorn hypercorn cython
    govulncheck gosec errcheck revive deadcode gopls gotestsum ginkgo mockgen mockery stringer sqlc templ swag wire
    rust-analyzer rustdoc cbindgen bindgen typos gfortran nasm as ranlib strip cppcheck gcov lcov genhtml bison flex ctags
    javap javadoc jdeps checkstyle detekt brakeman cucumber reek srb steep yard
    phpcs phpmd behat paratest bats luacheck busted tflint xcbeautify xcpretty xcodegen vale markdownlint-cli2 pandoc dot pdflatex xelatex latexmk`,
    build,
  ),
  ...each(
    "make gmake just task ninja meson mvn mvnw gradle gradlew sbt ant bazel rake turbo nx xcodebuild",
    taskRunner,
  ),
  ...each(
    "black isort rustfmt autopep8 yapf stylua ktlint swiftformat swift-format csharpier dprint php-cs-fixer phpcbf pint rector oxfmt scalafmt google-java-format nixfmt mdformat",
    formatter(),
  ),
  ...each(
    "prettier eslint biome oxlint stylelint markdownlint ruff gofmt goimports gofumpt shfmt clang-format rubocop standardrb swiftlint autoflake sqlfluff taplo",
    formatter(/^(?:--write|--fix|--apply|--autocorrect|-[wiaA]$|format$)/),
  ),
  ...Object.entries<Program>({
    cmake,
    venv: (it) => {
      const { operands, has } = parse(it.args, "--prompt")
      it.touch("write", operands, true)
      if (has("--clear")) it.run(["rm", "-r", "--", ...operands])
      build(it)
    },
    cprofile: (it) => {
      const { operands, has, values } = parse(it.args, "-o --outfile -s --sort", true)
      it.touch("write", values("-o --outfile"))
      return it.run(["python", ...(has("-m") ? ["-m"] : []), ...operands])
    },
    coverage: withSubcommands("report html xml json combine erase", { run: (it) => it.run(["python", ...it.args]) }),
    prisma: withSubcommands("generate validate format"),
    ...Object.fromEntries(
      each("mkdocs jekyll mdbook docusaurus vitepress ng", withSubcommands("build serve dev test lint generate")),
    ),
    buf: withSubcommands("lint format build generate"),
    swift: withSubcommands("build test run format", { package: withSubcommands("describe dump-package init clean") }),
    zig: withSubcommands("build test run fmt version"),
  }),
  ...each("cabal stack dune", withSubcommands("build test run clean")),
  ...each(
    "rails",
    withSubcommands(
      "test t test:system test:all routes generate g server s about stats notes version zeitwerk:check db:migrate:status assets:precompile",
    ),
  ),
]
