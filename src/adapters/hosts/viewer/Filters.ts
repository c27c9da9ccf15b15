import type { Call } from "../../../domain/story/Call.ts"
import { concernOf } from "../../../domain/story/Report.ts"
import { textOf } from "../../../domain/story/Shown.ts"

export const FILTERS = ["all", "attention", "held", "denied", "failed", "unknown"] as const
export type Filter = (typeof FILTERS)[number]

const FITS: Readonly<Record<Filter, (call: Call) => boolean>> = {
  all: () => true,
  attention: (call) => concernOf(call) !== undefined,
  held: ({ verdict }) => verdict === "hold",
  denied: ({ verdict, status }) => verdict === "deny" || status === "denied" || status === "refused",
  failed: ({ status }) => status === "failed",
  unknown: ({ status }) => status === "started" || status === "unknown",
}

/** What a call is found by. It is made from the projection, so a search cannot test a guess at withheld text. */
export interface Entry extends Pick<Call, "id" | "seq" | "tool"> {
  readonly filters: ReadonlyArray<Filter>
  readonly text: string
}

export const entryOf = (call: Call): Entry => {
  const { id, seq, tool, key, reasons, consent } = call
  const said = reasons.flatMap(({ message, quote = "" }) => [message, quote])
  const request = consent?.by === "request" ? consent.request : ""
  return {
    id,
    seq,
    tool,
    filters: FILTERS.filter((filter) => FITS[filter](call)),
    text: [id, request, tool, key, ...said].map(textOf).join("\n").toLowerCase(),
  }
}

/** Every word must occur, in any order and any letter case. */
export const matcher = (search: string, tool: string | undefined): ((entry: Entry) => boolean) => {
  const words = search.toLowerCase().split(/\s+/)
  return (entry) => (tool === undefined || entry.tool === tool) && words.every((word) => entry.text.includes(word))
}
