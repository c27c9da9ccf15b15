import type { Json } from "../shared/Json.ts"

/** Stands in the value index for "this session has read text that is now gone". No value has this key. */
export const LOST_TEXT = "lost text"

/** Whether a value holds any of some texts, in a key or a value, in any letter case, and also inside JSON text. */
export const holding = (texts: ReadonlyArray<string>): ((value: Json) => boolean) => {
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1)
  const sought = texts
    .flatMap((text) => [escaped(text), escaped(escaped(text))])
    .map((text) => text.normalize().toLowerCase())
  return (value) => {
    const whole = JSON.stringify(value).normalize().toLowerCase()
    return sought.some((text) => whole.includes(text))
  }
}
