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
}

export const PYTHON: Language = {
  imports: (code) =>
    Array.from(code.matchAll(/\bfrom +([\w.]+) +import\b|\bimport\b([^\n;]*)/g)).flatMap(([, from, names = ""]) =>
      from === undefined ? names.split(",").map((name) => /^ +([\w.]+)/.exec(name)?.[1]) : [from],
    ),
  plainModules: list(`
    json re sys math cmath time datetime collections itertools functools operator string textwrap random statistics decimal
    fractions typing dataclasses enum pprint csv ast difflib hashlib uuid struct unicodedata copy heapq bisect pathlib
    tomllib yaml numpy`),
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
    /__(?!name__|version__|main__|file__|doc__)\w+__|\b(?:eval|exec|getattr|attrgetter|methodcaller|globals|locals|vars|breakpoint|modules|os|subprocess|unsafe_load|FileType)\b|(?<!re\.)\bcompile\b|\.(?:parents?|home|expanduser|joinpath|with_\w+|rename|unlink|rmdir|\w+link_to|r?glob|iterdir|chmod|loadtxt|save\w*|tofile)\b|[\w)] *\/ *["']|\\\n/,
  opens: /(?<!import )\b(?:open|Path)\b/g,
  writes: /["'][rb]?[wax+][bt+]*["']|\.(?:write_\w+|touch|mkdir)\b/,
}

export const JAVASCRIPT: Language = {
  imports: (code) =>
    Array.from(
      code.matchAll(/\b(?:require|import)\b(?:\(\s*(["'])([^"'\\]+)\1\s*\)|[\w\s{},*]{0,200}(["'])([^"'\\]+)\3)?/g),
      ([, , called, , declared]) => (called ?? declared)?.replace(/^node:/, ""),
    ),
  plainModules: list("fs path util assert url crypto events"),
  isOwn: (it, module) => {
    if (/^\.{0,2}\//.test(module)) it.touch("run", [module])
    return /^\.{0,2}\//.test(module) && !isLodestar(module)
  },
  reachesOut:
    /\b(?:eval|Function|constructor|global|globalThis|this|module|Reflect|fetch|WebSocket|EventSource|Worker|Bun|Deno|child_process|https?(?!:)|http2|net|tls|dns|dgram|vm|os|cluster|worker_threads|inspector|repl|promises)\b|\bprocess\b(?!\.(?:argv|stdout|stderr|stdin|exit|exitCode|versions?|platform|arch|cwd)\b)|\b(?:(?:read|write|append|copy)File|create\w+Stream|open|rm|cp|unlink|rename|symlink|link|truncate|chmod)\b|\b(?:fs|\))\s*\[\s*["'`]|\\u/,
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
  if (/\b(?:environ|getenv|process\.env)\b/.test(code))
    it.raise("secret", "runs inline code that reads the environment")
  const isPlain = (module: string | undefined): boolean =>
    module !== undefined &&
    (language.plainModules.includes(module.replace(/(?<=^\w+)\..*/, "")) || language.isOwn(it, module))
  const opened = Array.from(code.matchAll(language.opens), ({ index }, count) =>
    count < MOST_FILES ? fileOf(code, code.slice(index, index + 1000)) : undefined,
  )
  const named = opened.filter((file) => file !== undefined)
  if (
    !language.imports(code).every(isPlain) ||
    language.reachesOut.test(code) ||
    /[^\0-\x7f]\w*\(/.test(code) ||
    named.length < opened.length
  ) {
    it.raise("outward", "runs inline code that may reach beyond the workspace")
  }
  it.touch("read", named)
  if (language.writes.test(code)) it.touch("write", named)
}
