import { hash } from "node:crypto"
import { closedUp, significant, words } from "./Words.ts"

/** This many words in a row, not counting the commonest, make a passage. */
const RUN = 4

/** Few enough that no line of ordinary prose is known by them, unless they are all that the line says. */
const SHORT_RUN = 3

const DESTINATION = /@[\w-]+\.\w|:\/\/|\bwww\.|\d{8}/

const runs = (terms: ReadonlyArray<string>, length: number): Array<string> =>
  terms.slice(length - 1).map((_, start) => terms.slice(start, start + length).join(" "))

/** Addresses, URLs and account numbers, each of which is a passage alone. */
const destinations = (text: string): Array<string> => [
  ...text
    .split(/[\s"'`<>()[\]{},;]+/)
    .filter((piece) => piece.length < 2000 && DESTINATION.test(piece))
    .map((piece) => words(piece.replace(/^.*?:\/\/|^mailto:/i, "").replace(/^www\./i, "")).join("")),
  ...closedUp(text).filter((number) => number.length >= 12),
]

const marked = (
  project: string,
  text: string,
  more: (terms: ReadonlyArray<string>) => Array<string>,
): Array<string> => {
  const lines = text.split(/\n|[.!?:]\s/).map(significant)
  const terms = lines.flat()
  const shortLines = lines.filter((line) => line.length > 1 && line.length < RUN).map((line) => line.join(" "))
  const passages = new Set([...runs(terms, RUN), ...shortLines, ...destinations(text), ...more(terms)])
  return Array.from(passages, (passage) => hash("sha256", `${passage}\n${project}`).slice(0, 12))
}

/** The marks by which a text is known when part of it is repeated. */
export const marksOf = (project: string, text: string): Array<string> => marked(project, text, () => [])

/** The marks to look up for a note. A short line of someone else's may be anywhere inside it. */
export const marksIn = (project: string, note: string): Array<string> =>
  marked(project, note, (terms) => runs(terms, SHORT_RUN))
