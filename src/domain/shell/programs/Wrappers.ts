import { each, type Invocation, type Program, type Table } from "../Invocation.ts"
import { type Options, parse } from "../Options.ts"
import { isNumber } from "../Scope.ts"
import { isLiteral, UNKNOWN } from "../Word.ts"
import { handOver, runFile } from "./Toolchains.ts"
import { asksForHelp } from "./Usage.ts"

/** Options up to the inner command. One that may be no word, or several, would shift where that command starts. */
export const leading = (it: Invocation, valued: string, own = 0): Options => {
  const options = parse(it.args, valued, true)
  const operands = options.operands.slice(own)
  if (!it.args.slice(0, it.args.length - operands.length).every((word) => isLiteral(word) || isNumber(word))) {
    it.raise("unclear", "has an argument that cannot be known before it runs")
  }
  return { ...options, operands }
}

export const wrapper =
  (valued = "", own = 0): Program =>
  (it) =>
    it.run(leading(it, valued, own).operands)

const afterSettings = (it: Invocation, words: ReadonlyArray<string>): ReadonlyArray<string> => {
  const start = words.findIndex((word) => word !== "-" && !/^[^=/]+=/.test(word))
  for (const setting of words.slice(0, start === -1 ? undefined : start)) it.setsVariable(setting)
  return start === -1 ? [] : words.slice(start)
}

const env: Program = (it) => {
  const { operands, has, values } = leading(it, "-u --unset -C --chdir -S --split-string -P -a")
  const command = afterSettings(it, operands)
  if (has("-S --split-string -P")) return it.raise("unclear", "runs a command that cannot be known before it runs")
  if (command.length === 0) return it.raise("secret", "prints the environment")
  return it.inFolder(values("-C --chdir"), () => it.run(command))
}

const sudo: Program = (it) => {
  it.raise("outward", "runs a command as another user")
  it.run(afterSettings(it, leading(it, "-u --user -g --group -p -C -D -h -R -T -U").operands))
}

const time: Program = (it) => {
  const { operands, values } = leading(it, "-f --format -o --output")
  it.touch("write", values("-o --output"))
  return it.run(operands)
}

const watch: Program = (it) => {
  const { operands, has } = leading(it, "-n --interval")
  return void (has("-x --exec") ? it.run(operands) : it.runShell(operands.join(" ")))
}

/** Each operand is a command line, and so is the value of some options. */
const eachCommand: Program = (it) => {
  if (asksForHelp(it)) return
  const commands = "--prepare --setup --cleanup --conclude --reference --teardown"
  const { operands, values } = parse(it.args, `${commands} -w --warmup --runs -n --names --command-name`)
  if (it.args.some((word) => /^(?:-[LPS]|--(?:parameter|shell|export|output|input|passthrough))/.test(word)))
    it.raise("unclear", "has an option that changes which commands would run")
  for (const code of [...operands, ...values(`${commands} -p -s`)])
    it.runShell(code.replace(/^(npm|pnpm|yarn|bun):/, "$1 run "))
}

const shell: Program = (it) => {
  if (asksForHelp(it)) return
  const { operands, has, values } = leading(it, "-o -O --rcfile --init-file")
  const [first, ...rest] = operands
  if (
    has("-O -i -k --rcfile --init-file") ||
    first?.startsWith("+") ||
    values("-o").some((name) => !/^(?:pipefail|errexit|nounset|xtrace)$/.test(name))
  ) {
    it.raise("unclear", "has an option that changes how it reads commands")
  }
  if (has("-c")) return it.runShell(first ?? UNKNOWN, rest)
  if (first === undefined || first === "-" || has("-s")) return void it.runShell(it.stdin)
  if (has("-n")) return it.touch("read", [first])
  runFile(it, first)
  handOver({ ...it, args: rest })
}

/** Programs that run another. */
export const WRAPPERS: Table = [
  ...each("nohup setsid caffeinate unbuffer chronic busybox noglob ccache sccache", wrapper()),
  ...each("xvfb-run c8 nyc valgrind", (it) => {
    const { operands } = leading(it, "")
    handOver({ ...it, args: it.args.slice(0, it.args.length - operands.length) })
    return it.run(operands)
  }),
  ...each("taskset", wrapper("", 1)),
  ...each("xcrun", (it) =>
    it.args.some((word) => /^(?:-f|--find|--show-sdk-\w+)$/.test(word)) ? UNKNOWN : wrapper("--sdk -sdk")(it),
  ),
  ...each("hyperfine concurrently", eachCommand),
  ...each("exec", wrapper("-a")),
  ...each("nice ionice", wrapper("-n -c --adjustment")),
  ...each("stdbuf", wrapper("-i -o -e")),
  ...each("timeout gtimeout", wrapper("-s --signal -k --kill-after", 1)),
  ...each("sh bash dash zsh ksh", shell),
  ...each("env cross-env", env),
  ...each("sudo doas", sudo),
  ["command", (it) => (/^-p?[vV]$/.test(it.args[0] ?? "") ? UNKNOWN : wrapper()(it))],
  ["time", time],
  ["watch", watch],
]
