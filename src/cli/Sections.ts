import { count } from "../domain/shared/Text.ts"
import { linesOf, paint, type Row, type Screen } from "./Screen.ts"

export interface Section {
  readonly label: string
  readonly rows: ReadonlyArray<Row & { readonly isContext?: boolean }>
  /** Its share of the lines when not all fits. By default one. */
  readonly weight?: number
}

const LABEL_WIDTH = 10

/** Deals lines out in turns, so that one long section cannot crowd out the rest. */
const shares = (wanted: ReadonlyArray<{ readonly lines: number; readonly weight: number }>, budget: number) => {
  const given = wanted.map(() => 0)
  let left = budget
  for (let round = 0; round < budget; round++) {
    for (const [index, { lines, weight }] of wanted.entries()) {
      const has = given[index] ?? 0
      const more = Math.min(round === 0 ? 1 : weight, lines - has, left)
      given[index] = has + more
      left -= more
    }
  }
  return given
}

/** Labelled sections in at most `budget` lines. Context goes first, and what else is cut is counted. */
export const layOut = (screen: Screen, all: ReadonlyArray<Section>, budget: number): Array<string> => {
  const sections = all.filter(({ rows }) => rows.length > 0)
  // Rows beyond the budget cannot be shown, and there may be a million of them.
  const render = (rows: Section["rows"]) => rows.slice(0, budget + 1).flatMap((it) => linesOf(screen, it, LABEL_WIDTH))
  const room = shares(
    sections.map(({ rows, weight = 1 }) => ({ lines: render(rows).length, weight })),
    budget,
  )
  return sections.flatMap(({ label, rows }, index) => {
    const most = room[index] ?? 1
    const kept = render(rows).length <= most ? rows : rows.filter(({ isContext }) => isContext !== true)
    const lines = render(kept)
    const cut = lines.length + Math.max(0, kept.length - budget - 1) - most + 1
    const note = paint(screen, "faint", `… ${count(cut, "more line")} (--json)`)
    const shown = lines.length <= most ? lines : [...lines.slice(0, most - 1), note]
    return shown.map((line, at) => `${paint(screen, "strong", (at === 0 ? label : "").padEnd(LABEL_WIDTH))}${line}`)
  })
}
