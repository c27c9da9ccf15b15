import type { Invocation } from "../Invocation.ts"
import { isUnknown, list } from "../Word.ts"
import { LONGEST_PROGRAM } from "./Editors.ts"
import { isLodestar } from "./Lodestar.ts"

/**
 * Inline code is quiet only if it is plain: it imports nothing that reaches out, builds no code or names as it runs,
 * and opens files by fixed names. This is a screen and no proof, which loses nothing: a script could do the same.
 */
export interface Language {
  /** Undefined stands for an import whose name cannot be read. */
  readonly imports: (code: string) => Array<string | undefined>
  readonly plainModules: ReadonlyArray<string>
  readonly isOwn: (it: Invocation, module: string) => boolean
  readonly reachesOut: RegExp
  /** Finds each use of a function whose first argument is a file. */
  readonly opens: RegExp
  readonly writes: RegExp
  /** The code with each text blanked that cannot be run. Places in it stay the same. */
  readonly withoutTexts?: (code: string) => string
  /** Code that only asks an installed package for its version. */
  readonly asksVersion: RegExp
}

const COMMENT_OR_TEXT =
  /#[^\r\n]*|'''(?:\\.|[^\\])*?'''|"""(?:\\.|[^\\])*?"""|'(?:\\.|[^\\'\r\n])*'|"(?:\\.|[^\\"\r\n])*"/gs

/** A script that edits a file holds source code in its texts. With only these modules, and no formatting, none is run. */
const pythonWithoutTexts = (code: string): string => {
  const blanked = code.replace(COMMENT_OR_TEXT, (it) => (it.startsWith("#") ? it : `"${" ".repeat(it.length - 2)}"`))
  const isInert =
    PYTHON.imports(blanked).every((module) => /^(?:re|sys|json|pathlib|textwrap)$/.test(module ?? "")) &&
    !/(?<![a-z_])(?:r?[ft]|[ft]r)"|\bformat|\._|_(?:builtins|globals|locals)|coding[:=]\s*[^\s"]/i.test(blanked)
  return isInert ? blanked : code
}

export const PYTHON: Language = {
  imports: (code) =>
    Array.from(code.matchAll(/\bfrom +([\w.]+) +import\b|\bimport\b([^\n;]*)/g)).flatMap(([, from, names = ""]) =>
      from === undefined ? names.split(",").map((name) => /^ +([\w.]+)/.exec(name)?.[1]) : [from],
    ),
  plainModules: list(`
    json re sys math cmath time datetime collections itertools functools operator string textwrap random statistics decimal
    fractions typing dataclasses enum pprint csv ast difflib hashlib uuid struct unicodedata copy heapq bisect pathlib
    tomllib yaml numpy base64`),
  withoutTexts: pythonWithoutTexts,
  asksVersion: /^import \w+(?: as \w+)?[;\s]+print\(\w+\.(?:__version__|__file__|VERSION|get_version\(\))\)\s*$/,
  isOwn: (it, module) => {
    const [top = ""] = module.split(".")
    return (
      top !== "" &&
      [top, `${top}.py`, `src/${top}`].some(
        (name) => it.kind(name) === "file" || it.kind(`${name}/__init__.py`) === "file",
      )
    )
  },
  reachesOut:
    /__(?!name__|version__|main__|file__|doc__)\w+__|\b(?:eval|exec|getattr|attrgetter|methodcaller|globals|locals|vars|breakpoint|modules|_?os|subprocess|unsafe_load|FileType)\b|(?<!re\.)\bcompile\b|\.(?:parents?|home|expanduser|joinpath|with_\w+|rename|unlink|rmdir|\w+link_to|r?glob|iterdir|chmod|\w+txt|from(?:file|regex)|memmap|DataSource|save\w*|tofile)\b|\.replace\([^,()]*\)|[\w)] *\/ *["']|Path\([^()]*\) *\/|Path +as\b|\\\n/,
  opens: /(?<!import )\b(?:open|(?:Posix)?Path)\b/g,
  writes: /\bopen\([^,()]*, *(?! |["']r[bt]?["']|encoding=)|["'][rb]?[wax+][bt+]*["']|\.(?:write_\w+|touch|mkdir)\b/,
}

export const JAVASCRIPT: Language = {
  imports: (code) =>
    Array.from(
      code.matchAll(/\b(?:require|import)\b(?:\(\s*(["'])([^"'\\]+)\1\s*\)|[\w\s{},*]{0,200}(["'])([^"'\\]+)\3)?/g),
      ([, , called, , declared]) => (called ?? declared)?.replace(/^node:/, ""),
    ),
  plainModules: list("fs path util assert url crypto events"),
  asksVersion: /^(?:console\.log\()?require\(["'](?:@[\w-]+\/)?[\w-][\w.-]*\/package\.json["']\)\.version\)?;?$/,
  isOwn: (it, module) => {
    if (/^\.{0,2}\//.test(module)) it.touch("run", [module])
    return /^\.{0,2}\//.test(module) && !isLodestar(module)
  },
  reachesOut:
    /\b(?:eval|Function|constructor|global|globalThis|this|module|Reflect|fetch|WebSocket|EventSource|Worker|Bun|Deno|child_process|https?(?!:)|http2|net|tls|dns|dgram|vm|os|cluster|worker_threads|inspector|repl|promises)\b|\bprocess\b(?!\.(?:argv|stdout|stderr|stdin|exit|exitCode|versions?|platform|arch|cwd)\b)|\b(?:(?:read|write|append|copy)File|create\w+Stream|open|rm|rmdir|cp|unlink|rename|symlink|link|truncate|chmod)\b|\b(?:fs|\))\s*\[\s*["'`]|\\u/,
  opens: /\b\w+Sync\b(?![\w\s,]*\}\s*(?:=|from))/g,
  writes: /\b(?!readFileSync|existsSync|readdirSync|statSync)\w+Sync\b/,
}

const MOST_FILES = 50

/** The first argument of a call, if it is a fixed text, or a name that is set to one and to nothing else. */
const fileOf = (code: string, call: string): string | undefined => {
  const [, , text, name] = /^\w+\(\s*(?:(["'])([^"'\\]*)\1|(\w+))\s*[,)]/.exec(call) ?? []
  if (/^(?:copy|cp|rename|link|symlink|rm)/.test(call)) return undefined
  if (name === undefined || name === "0") return name === "0" ? "/dev/stdin" : text
  const settings =
    code.match(
      new RegExp(
        String.raw`\b${name}\s*[-+:]?=(?!=).*|\b(?:for|as|lambda|def|function)\b[\w ,(]{0,100}\b${name}\b`,
        "g",
      ),
    ) ?? []
  return settings.length === 1 ? /^\w+\s*=\s*(["'])([^"'\\]*)\1\s*(?:;|$)/.exec(settings[0] ?? "")?.[2] : undefined
}

export const judgeInline = (it: Invocation, language: Language, code: string): void => {
  it.changes()
  if (isUnknown(code) || code.length > LONGEST_PROGRAM) {
    it.raise("unclear", "runs code that cannot be known before it runs")
    return
  }
  if (language.asksVersion.test(code)) return
  const bare = language.withoutTexts?.(code) ?? code
  if (/\b(?:environ|getenv|process\.env)\b/.test(bare))
    it.raise("secret", "runs inline code that reads the environment")
  const isPlain = (module: string | undefined): boolean =>
    module !== undefined &&
    (language.plainModules.includes(module.replace(/(?<=^\w+)\..*/, "")) || language.isOwn(it, module))
  const opened = Array.from(bare.matchAll(language.opens), ({ index }, count) =>
    count < MOST_FILES ? fileOf(code, code.slice(index, index + 1000)) : undefined,
  )
  const named = opened.filter((file) => file !== undefined)
  if (
    !language.imports(bare).every(isPlain) ||
    language.reachesOut.test(bare) ||
    /[^\0-\x7f]\w*\(/.test(bare) ||
    named.length < opened.length
  ) {
    it.raise("outward", "runs inline code that may reach beyond the workspace")
  }
  it.touch("read", named)
  if (language.writes.test(code)) it.touch("write", named)
}
