import { each, type Program, type Table } from "../Invocation.ts"
import { isUnknown, NUMBER, UNKNOWN } from "../Word.ts"
import { apply, files } from "./Usage.ts"

/** Longer inline programs are held unread. */
export const LONGEST_PROGRAM = 20_000

const BRACKET = String.raw`\[\^?\]?(?:\[:\w+:\]|\[(?!:)|[^\][\n])*\]`
const pattern = (end: string): string => String.raw`(?:\\[^]|${BRACKET}|(?!${end})[^\\[\n])*${end}`
const ADDRESS = String.raw`(?:[\s;{}\d${NUMBER}$,+~!]|\/${pattern("\\/")}[IM]*)`
const SUBSTITUTION = String.raw`[sy](?<end>[^\\\n])${pattern("\\k<end>")}(?:\\[^]|(?!\k<end>)[^\\\n])*\k<end>[gpiImM\d]*(?=\s*(?:$|[;}#])|[ \t]*\n)`
/** Every piece of a sed script that stays within the text being edited. That leaves out `e`, `r`, `R`, `w` and `W`. */
const SED_PIECE = new RegExp(
  String.raw`${ADDRESS}|${SUBSTITUTION}|[aic](?:\\[^]|[^\\\n])*|#.*|[:btT] *\w*|[dDgGhHlnNpPqQxz=]`,
  "gy",
)

const isPlainSed = (script: string): boolean =>
  !isUnknown(script) && script.length <= LONGEST_PROGRAM && script.replace(SED_PIECE, "") === ""

const IN_PLACE = /^(?:-[nErsuz]*[iI]|--i[a-z-]*=?)/

const sed: Program = (it) => {
  const inPlace = it.args.filter((word) => IN_PLACE.test(word))
  // BSD's sed takes the backup's ending as a word of its own.
  const isEnding = (word: string, at: number): boolean =>
    /^-[nErsuz]*[iI]$/.test(it.args[at - 1] ?? "") && /^(?:\.\w+)?$/.test(word)
  const args = it.args.filter((word, at) => !IN_PLACE.test(word) && !isEnding(word, at))
  const { operands, has, values } = apply({ ...it, args }, { valued: "-e --expression -l", unclear: "-f --file" })
  const hasScripts = has("-e --expression")
  const script = (hasScripts ? values("-e --expression") : operands.slice(0, 1)).join("\n")
  const edited = files(operands.slice(hasScripts ? 0 : 1))
  if (!isPlainSed(script) || inPlace.some((word) => !/^[\w.~-]*$/.test(word.replace(IN_PLACE, "")))) {
    it.raise("unclear", "has a script that may run a command or open another file")
  }
  it.touch("read", edited)
  if (inPlace.length > 0) it.touch("write", edited)
}

const AWK_REACHES_OUT =
  /\b(?:system|getline|ARGV|SYMTAB)\b|@(?:load|include|\w+\()|\bprintf?\b(?:"(?:\\.|[^"\\])*"|[^;}\n">|])*[>|]/

const awk: Program = (it) => {
  const { operands, has } = apply(it, {
    valued: "-F -v",
    unclear: "-f -e -E -i -l -o -p -d -W --file --source --exec --include --load",
  })
  const [code = UNKNOWN, ...inputs] = operands
  if (has("--version")) return
  if (code.includes("ENVIRON")) it.raise("secret", "reads the environment")
  if (
    isUnknown(code) ||
    code.length > LONGEST_PROGRAM ||
    AWK_REACHES_OUT.test(code.replace(/\\\n|(?<=,|&&|\|\|)\s*\n/g, " "))
  ) {
    it.raise("unclear", "has a program that may run a command or open another file")
  }
  it.touch("read", files(inputs))
}

/** Stream editors, whose scripts are read for the few commands that reach beyond the text. */
export const EDITORS: Table = [...each("sed gsed", sed), ...each("awk gawk mawk nawk", awk)]
