import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import { printable } from "../domain/shared/Text.ts"

const CODES = { strong: "1", faint: "2", bad: "31", good: "32", warning: "33", planted: "1;33", alarm: "1;97;41" }
export type Tone = keyof typeof CODES

/** Where text is going. A pipe has no width and no colour. */
export interface Screen {
  readonly width: number | undefined
  readonly hasColour: boolean
}

export const PIPE: Screen = { width: undefined, hasColour: false }

const NARROWEST = 40
const USUAL_WIDTH = 100
const LONGEST_PIPED = 400

const variable = (name: string): Effect.Effect<string> => Effect.orElseSucceed(Config.string(name), () => "")

export const standardOutput: Effect.Effect<Screen> = Effect.gen(function* () {
  if (!process.stdout.isTTY) return PIPE
  const hasColour = (yield* variable("NO_COLOR")) === "" && (yield* variable("TERM")) !== "dumb"
  return { width: Math.max(NARROWEST, process.stdout.columns || USUAL_WIDTH), hasColour }
})

/** One thing to say. Its `margin` is repeated where it wraps, so that a tool's text never starts a line. */
export interface Row {
  readonly margin?: string
  readonly text: string
  readonly tone?: Tone | undefined
  /** How many lines of a terminal it may take before it is cut. By default one. */
  readonly height?: number
}

export const paint = (screen: Screen, tone: Tone | undefined, safeText: string): string =>
  screen.hasColour && tone !== undefined && safeText !== "" ? `\u001b[${CODES[tone]}m${safeText}\u001b[0m` : safeText

const wrap = (text: string, width: number, height: number): Array<string> => {
  const letters = Array.from(text)
  if (letters.length <= width) return [text]
  if (height === 1) return [`${letters.slice(0, width - 1).join("")}…`]
  const blank = letters.lastIndexOf(" ", width)
  const end = blank > width / 2 ? blank : width
  return [letters.slice(0, end).join(""), ...wrap(letters.slice(end).join("").trimStart(), width, height - 1)]
}

/** The lines of a row, safe for a terminal, when `indent` columns are taken already. */
export const linesOf = (screen: Screen, { margin = "", text, tone, height = 1 }: Row, indent = 0): Array<string> => {
  const [width, lines] =
    screen.width === undefined ? [LONGEST_PIPED, 1] : [screen.width - indent - margin.length, height]
  const safe = printable(text.slice(0, 2 * width * lines + 2).replaceAll("\t", "  "))
  return wrap(safe, Math.max(width, 10), lines).map((line, index) => {
    const mark = index === 0 ? margin : margin.replace(/[^|]/g, " ")
    return `${paint(screen, tone === "planted" ? tone : "faint", mark)}${paint(screen, tone, line)}`.trimEnd()
  })
}
