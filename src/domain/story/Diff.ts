import { diffArrays } from "diff"
import * as Json from "../shared/Json.ts"
import { shorten } from "../shared/Text.ts"

export interface DiffLine {
  /** `gap` stands for unchanged lines that are left out, or parts two edits. */
  readonly change: "added" | "removed" | "kept" | "gap"
  readonly text: string
}

export interface Diff {
  /** The arguments that it stands for. */
  readonly of: ReadonlyArray<string>
  readonly lines: ReadonlyArray<DiffLine>
  readonly left_out: number
}

const PAIRS = [
  ["old_string", "new_string"],
  ["oldText", "newText"],
  ["old_text", "new_text"],
  ["old_str", "new_str"],
] as const

const MOST_LINES = 400
const LONGEST_LINE = 500
/** Comparing is quadratic in the number of changes. Past this, all of the old text is shown as replaced. */
const MOST_CHANGES = 500
const CONTEXT = 2
const GAP: DiffLine = { change: "gap", text: "" }

const editIn = (value: Json.Json) =>
  PAIRS.flatMap((names) => {
    const [before, after] = names.map((name) => (Json.isObject(value) ? value[name] : undefined))
    return typeof before === "string" && typeof after === "string" ? [{ names, before, after }] : []
  })[0]

const linesOf = (text: string): Array<string> => (text === "" ? [] : text.split("\n"))

const compare = (edit: { readonly before: string; readonly after: string }): Array<DiffLine> => {
  const [before, after] = [linesOf(edit.before), linesOf(edit.after)]
  const parts = diffArrays(before, after, { maxEditLength: MOST_CHANGES }) ?? [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ]
  return parts.flatMap(({ value, added, removed }, index) => {
    const change = added ? "added" : removed ? "removed" : "kept"
    const lines = value.map((text): DiffLine => ({ change, text: shorten(text, LONGEST_LINE) }))
    const head = index === 0 ? [] : lines.slice(0, CONTEXT)
    const tail = index === parts.length - 1 ? [] : lines.slice(-CONTEXT)
    return change === "kept" && lines.length > head.length + tail.length + 1 ? [...head, GAP, ...tail] : lines
  })
}

/** What an edit changes, for the shapes that coding agents and MCP's filesystem server use. */
export const diffOf = (input: Json.Json): Diff | undefined => {
  const single = editIn(input)
  const listed = Json.isObject(input) && Json.isList(input.edits) ? input.edits : []
  const edits = single === undefined ? listed.flatMap((edit) => editIn(edit) ?? []) : [single]
  if (edits.length === 0 || (single === undefined && edits.length < listed.length)) return undefined
  const lines = edits.flatMap((edit, index) => (index === 0 ? compare(edit) : [GAP, ...compare(edit)]))
  return {
    of: single?.names ?? ["edits"],
    lines: lines.slice(0, MOST_LINES),
    left_out: Math.max(0, lines.length - MOST_LINES),
  }
}
