import * as path from "node:path"
import { FRESH_TEMPORARY } from "../../provenance/Operator.ts"
import { each, type Invocation, type Program, type Table } from "../Invocation.ts"
import { parse } from "../Options.ts"
import { ANY, isLiteral, isUnknown, NUMBER, STAR, UNKNOWN, within } from "../Word.ts"
import { apply, files, orHere, readsWhole, type Usage, used } from "./Usage.ts"

/** Some lines of a list of globs still fit those globs. Some lines of a known text are no longer known. */
export const someLines = ({ stdin }: Invocation): string => (stdin.trim().split("\n").some(isLiteral) ? UNKNOWN : stdin)

const filter =
  (usage: Usage): Program =>
  (it) => {
    const { operands, has } = apply(it, { ...usage, operands: "read" })
    return operands.length === 0 && !has("-c --bytes") ? someLines(it) : UNKNOWN
  }

/** The second operand is where it writes. */
const inThenOut =
  (valued: string): Program =>
  (it) => {
    const [input = "-", ...outputs] = parse(it.args, valued).operands
    it.touch("read", files([input]))
    it.touch("write", files(outputs))
    return it.args.length === 0 && it.name === "uniq" ? someLines(it) : UNKNOWN
  }

const ls: Program = (it) => {
  const { operands, has } = apply(it, { valued: "-I --ignore -w", operands: "look" })
  if (!it.args.every((word) => /^(?:[^-]|-[1tdrSaA]+$)/.test(word))) return UNKNOWN
  const inside = has("-a -A") ? ANY : STAR
  const printed = (word: string): Array<string> => {
    if (has("-d") || !isLiteral(word) || it.kind(word) === "file") return [word]
    return it.kind(word) === "folder" ? [inside] : [word, inside]
  }
  return orHere(operands).flatMap(printed).join("\n")
}

const echo: Program = ({ args }) =>
  args.some((word) => word.includes("\\")) || args[0]?.startsWith("-") ? UNKNOWN : `${args.join(" ")}\n`

const date: Program = (it) => {
  const { operands, has } = apply(it, { valued: "-d --date -r -v", reads: "-f --file" })
  if (has("-s --set")) it.raise("outward", "sets the clock")
  const format = operands.find((word) => word.startsWith("+"))
  return format === undefined || /%[^YymdHMSsNFj]/.test(format) ? UNKNOWN : format.slice(1).replace(/%./g, NUMBER)
}

const mktemp: Program = (it) => {
  const args = it.args.map((word) => (word === "--tmpdir" ? "-t" : word))
  const { operands, has, values } = parse(args, "-p --suffix")
  const [given = has("-t") || operands.length === 0 ? "/tmp" : "."] = values("-p --tmpdir")
  const folder = path.posix.dirname(within(given, operands.at(-1) ?? "name"))
  it.changes()
  if (operands.length <= 1 && /^(?:\/private)?(?:\/var)?\/tmp(?:\/\.?)*$/.test(folder) && !operands.some(isUnknown))
    return FRESH_TEMPORARY
  const made = `${folder}/${path.posix.basename(FRESH_TEMPORARY)}`
  it.touch("write", operands.length <= 1 && !operands.some(isUnknown) ? [made] : operands)
  return operands.length <= 1 ? made : UNKNOWN
}

const jq: Program = (it) => {
  const isPair = (word: string | undefined): boolean => /^--(?:arg|argjson)$/.test(word ?? "")
  const args = it.args.filter((_, at) => ![0, 1, 2].some((back) => isPair(it.args[at - back])))
  const { operands, has } = parse(args, "--indent -L -o --output-format -p")
  const [code = ""] = operands
  if (operands.some((word) => /(?<![\w."$/-])(?:env|strenv|envsubst)\b(?!["/.:-]\w*$)|\$ENV\b|^env\b/.test(word)))
    it.raise("secret", "reads the environment")
  if (isUnknown(code) || /\b(?:load\w*|import|include)\s*[("]/.test(code))
    it.raise("unclear", "has a filter that may read other files")
  const named = files(it.name === "jq" && !has("-f --from-file --rawfile --slurpfile") ? operands.slice(1) : operands)
  it.touch("read", named)
  if (it.name === "yq" && has("-i --inplace")) it.touch("write", named.slice(1))
}

const ps: Program = (it) => {
  if (
    it.args.some((word, at) => /^[a-z]*e[a-z]*$|^-[a-z]*E/.test(word) && !/^-\w*[oCu]$/.test(it.args[at - 1] ?? ""))
  ) {
    it.raise("secret", "prints the environment of other programs")
  }
}

const printenv: Program = (it) => {
  const { operands } = parse(it.args)
  if (operands.length === 0 || !operands.every(isLiteral)) it.raise("secret", "prints the environment")
  for (const name of operands) it.readsVariable(name)
}

const onePath =
  (change: (word: string, it: Invocation) => string): Program =>
  (it) => {
    const [word = UNKNOWN] = it.args
    return isUnknown(word) || word.startsWith("-") || it.args.length > 2 ? UNKNOWN : change(word, it)
  }

const diff: Program = (it) => {
  const { operands, has, values } = apply(it, { valued: "-x --exclude -I -U --from-file --to-file" })
  const compared = files([...operands, ...values("--from-file --to-file")])
  if (has("-q --brief")) it.touch("read", compared, has("-r --recursive"))
  else readsWhole(it, compared, values("-x --exclude"))
}

const counter: Program = (it) => {
  const { operands } = apply(it, { unclear: "--files0-from", operands: "look" })
  return operands.length === 0 ? NUMBER : UNKNOWN
}

/** Programs that change nothing, unless an option says so. */
export const READERS: Table = [
  ...each("true false : sleep", () => ""),
  ...each(
    `exit yes tr expr cal uname arch whoami id groups tty uptime free df vm_stat sw_vers lscpu lsb_release locale getconf
    which whereis type disown umask ulimit clear tput times pgrep pidof lsof netstat dirs deactivate
    w who users logname top vmstat iostat mpstat lsblk lsusb lspci findmnt system_profiler pstree numfmt factor uuidgen
    apropos whatis sync`,
    () => UNKNOWN,
  ),
  ...each("nproc", () => NUMBER),
  ...each("seq", ({ args }) => (args.every((word) => /^[\d\uFDD5]+$/.test(word)) ? NUMBER : UNKNOWN)),
  ...each("hostname", (it) =>
    parse(it.args).operands.length > 0 ? it.raise("outward", "renames the machine") : UNKNOWN,
  ),
  ...each("stat du readlink eza exa lsd dust lsattr getfacl mdls namei", used({ operands: "look" })),
  ...each("file", used({ operands: "look", reads: "-f --files-from -m" })),
  ...each("tree", used({ operands: "look", valued: "-L -I -P", writes: "-o" })),
  ...each(
    `tac nl od hexdump strings rev fold fmt expand unexpand column paste join comm cmp zcat bzcat xzcat more cksum md5
    md5sum shasum sha1sum sha256sum sha512sum nm objdump readelf otool size bc
    sha224sum sha384sum b2sum b3sum sum tsort pr col colrm look zipinfo zstdcat diffstat c++filt pdfinfo`,
    used({ operands: "read" }),
  ),
  ...each("less bat", (it) => {
    apply(it, { operands: "read", unclear: "--pager -o -O --log-file" })
    if (it.args.some((word) => /^\+.*[!|]/s.test(word))) it.raise("unclear", "runs another program")
  }),
  ...each(
    "base64 base32 iconv",
    used({ operands: "read", valued: "-w -f -t", reads: "-i --input", writes: "-o --output" }),
  ),
  ...each("cut", used({ operands: "read", valued: "-d -f -c -b" })),
  ...each("head tail", filter({ valued: "-n -c --lines --bytes" })),
  ...each(
    "sort shuf",
    filter({ valued: "-k -t -S", writes: "-o --output -T", unclear: "--compress-program --files0-from" }),
  ),
  ...each("jq yq", jq),
  ...Object.entries<Program>({
    cat: (it) => (apply(it, { operands: "read" }).operands.length === 0 && it.args.length === 0 ? it.stdin : UNKNOWN),
    uniq: inThenOut("-f -s -w"),
    xxd: inThenOut("-c -g -l -s -o"),
    pwd: (it) => it.folder,
    dirname: onePath((word) => path.posix.dirname(word)),
    basename: onePath((word, { args }) => path.posix.basename(word, args[1])),
    realpath: onePath((word, { folder, args }) => (args.length === 1 ? within(folder, word) : UNKNOWN)),
    jobs: (it) => (parse(it.args).has("-x") ? it.raise("unclear", "-x runs another command") : UNKNOWN),
    printf: () => UNKNOWN,
    test: () => "",
    wc: counter,
    diff,
    ls,
    echo,
    date,
    mktemp,
    ps,
    printenv,
  }),
]
