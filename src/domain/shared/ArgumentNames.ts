import { wordsOf } from "./Text.ts"

/** Judges a field by its last word, singular or plural. */
const endsIn = (words: string): ((field: string) => boolean) => {
  const endings = new Set(words.split(" "))
  return (field) => endings.has(wordsOf(field).at(-1)?.replace(/s$/, "") ?? "")
}

/** Arguments that carry what is written, not where. */
export const isContent = endsIn("content text body html message description subject string pattern query diff patch")

export const isCommand = endsIn("command cmd script arg argv")
export const isPathName = endsIn("path filepath file filename dir directory folder cwd")
export const isUrlName = endsIn("url uri link host endpoint")
export const isIdName = endsIn("id to cc bcc recipient channel user username account payee owner repo repository")
