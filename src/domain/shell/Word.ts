/**
 * A word is a string in which a few Unicode noncharacters stand for what only the running shell would know. So the
 * known part of a half-known word, such as `--out=$X`, can still be read.
 */

/** Any text at all. */
export const UNKNOWN = "\uFDD0"
/** As `*` and `?` in a glob: they match no slash, and no leading dot. */
export const STAR = "\uFDD1"
export const ONE = "\uFDD2"
/** Any part of a name, a leading dot included, as in `find -name`. */
export const ANY = "\uFDD3"
/** A whole segment: any number of folders, hidden ones too. */
export const DEEP = "\uFDD4"
/** A run of digits. */
export const NUMBER = "\uFDD5"

/** The last two are used while a word is expanded. */
const MARKS = /[\uFDD0-\uFDD7]/g
const SHOWN: Readonly<Record<string, string>> = { [UNKNOWN]: "…", [ONE]: "?", [DEEP]: "**" }

export const isUnknown = (word: string): boolean => word.includes(UNKNOWN)
export const isLiteral = (word: string): boolean => word.search(MARKS) === -1
export const shown = (word: string): string => word.replace(MARKS, (mark) => SHOWN[mark] ?? "*")

/** Text from outside, which must not pass for a mark. */
export const literal = (text: string): string => text.replace(MARKS, UNKNOWN)

/** A glob as a word that matches at least as much. `star` is ANY where the program lets `*` match a leading dot. */
export const fromGlob = (glob: string, star: string = STAR): string =>
  glob.replace(/(?<=^|\/)\*\*(?=\/)|\*+|\?|\[[^\]/]{1,64}\]|\{[^{}/]{1,256}\}/g, (found) => {
    if (found === "**") return DEEP
    if (found.startsWith("{")) return found.includes(",") ? ANY : found
    return found.startsWith("*") || star === ANY ? star : ONE
  })

/** The names that a search's filter picks, such as `*.{ts,js}`. One that only excludes picks none. */
export const fromFilter = (glob: string): Array<string> => {
  const [, before = "", choices = "", after = glob] = /^([^{]*)\{([^{}]{1,256})\}(.*)$/s.exec(glob) ?? []
  return glob.startsWith("!")
    ? []
    : choices.split(",").map((it) => fromGlob((before + it + after).replace(/^\*\*\//, "")))
}

/** Whether one segment of a word fits a file's name, in any letter case. It never backtracks more than one star. */
export const fitsName = (segment: string, fileName: string): boolean => {
  const [pattern, name] = [segment.toLowerCase(), fileName.toLowerCase()]
  if (name.startsWith(".") && !pattern.startsWith(".") && !pattern.startsWith(ANY)) return false
  let [at, position, star, resume] = [0, 0, -1, 0]
  while (position < name.length) {
    const mark = pattern.charAt(at)
    if (mark === NUMBER && /\d/.test(name.charAt(position)))
      [star, resume, position] = [at++, position + 1, position + 1]
    else if (mark === STAR || mark === ANY) [star, resume] = [at++, position]
    else if (mark === ONE || mark === name.charAt(position)) [at, position] = [at + 1, position + 1]
    else if (star === -1) return false
    else [at, position] = [star + 1, ++resume]
  }
  return [...pattern.slice(at)].every((mark) => mark === STAR || mark === ANY)
}

/** An absolute word, with `..` left in: it may follow a link. */
export const within = (folder: string, word: string): string =>
  word.startsWith("/") || word.startsWith(UNKNOWN) ? word : `${folder}/${word}`

/** The words of a table, which is easier to read as text. */
export const list = (text: string): Array<string> => text.split(/\s+/).filter((word) => word !== "")
