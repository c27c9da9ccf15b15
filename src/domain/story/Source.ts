import { Observation } from "../kernel/Action.ts"
import type { Sensitivity } from "../kernel/Contract.ts"
import type { Event } from "../ledger/Event.ts"
import { documentsOf, type Passage, passagesOf } from "../provenance/Result.ts"
import type { SourceLine, Target } from "../provenance/Trace.ts"
import { shorten } from "../shared/Text.ts"
import { type CallRecord, resultRedactor, sensitivityOfCall } from "./Call.ts"
import { lost, type Redactor, reader, redactor } from "./Redaction.ts"
import type { Shown } from "./Shown.ts"

export interface Line {
  readonly number: number
  readonly text: string
  /** The line that holds the target. */
  readonly hit: boolean
}

/** Where in an earlier result a target was read. */
export interface Source {
  readonly observation: string
  /** The call that returned it. */
  readonly action?: string | undefined
  /** That call, as people would name it: `read_file(bill.txt)`. */
  readonly name: Shown<string>
  readonly field: Shown<string>
  /** From 1. It is 0, and there are no lines, where the value is masked in the record. */
  readonly line: number
  /** That line, with up to two on either side. */
  readonly lines: Shown<ReadonlyArray<Line>>
}

export interface TargetStory extends Pick<Target, "kind" | "origin" | "vouched" | "doubt" | "embedded"> {
  readonly argument: Shown<string>
  readonly value: Shown<string>
  readonly source?: Source | undefined
}

/** What a call returned, or the error that it gave. */
export interface Result {
  readonly id: string
  readonly action?: string | undefined
  readonly tool?: string | undefined
  readonly sensitivity?: Sensitivity | undefined
  /** Its start, as the agent read it. */
  readonly text: Shown<string>
}

export const readObservation = reader(Observation)

const AROUND = 2
const LONGEST_LINE = 240
const LONGEST_RESULT = 2000

const passagesIn = ({ output }: Observation): Array<Passage> =>
  documentsOf(output).flatMap((document) => passagesOf(document))

/** Items of a list share their field's name, so the quote tells which one it was. */
const linesAround = (observation: Observation | undefined, { field, line, quote }: SourceLine): Array<Line> => {
  if (line === 0) return []
  const core = quote.replace(/^…|…$/g, "")
  const lines = (observation === undefined ? [] : passagesIn(observation))
    .filter((passage) => passage.field === field)
    .map(({ text }) => text.split(/\r\n?|\n/, line + AROUND))
    .find((candidate) => candidate[line - 1]?.replace(/\s+/g, " ").includes(core))
  if (lines === undefined) return [{ number: line, text: quote, hit: true }]
  const start = Math.max(0, line - 1 - AROUND)
  return lines.slice(start).map((text, index) => {
    const number = start + index + 1
    return { number, text: number === line ? quote : shorten(text, LONGEST_LINE), hit: number === line }
  })
}

const sourceOf = (seen: SourceLine, record: CallRecord, ceiling: Sensitivity): Source => {
  const observation = readObservation(record.results.get(seen.observation))
  const show = resultRedactor(record, ceiling, seen.observation)
  return {
    observation: seen.observation,
    action: observation?.action,
    name: show(seen.source),
    field: seen.field && show(seen.field),
    line: seen.line,
    lines: show(linesAround(observation, seen)),
  }
}

export const targetOf = (target: Target, record: CallRecord, ceiling: Sensitivity): TargetStory => {
  const { argument, value, kind, origin, vouched, doubt, embedded, seen } = target
  const show = redactor(ceiling, sensitivityOfCall(record), record.events[0])
  const source = seen && sourceOf(seen, record, ceiling)
  return { argument: show(argument), value: show(value), kind, origin, vouched, doubt, embedded, source }
}

const startOf = (observation: Observation): string => {
  const passages = passagesIn(observation).slice(0, LONGEST_RESULT)
  const said = observation.failed ? passages.filter(({ field }) => field === "" || field === "message") : []
  const texts = said.length > 0 ? said.map(({ text }) => ({ field: "", text })) : passages
  // MCP servers often send the same text twice, once as structured content.
  const plain = new Set(texts.filter(({ field }) => field === "").map(({ text }) => text))
  const lines = texts
    .filter(({ field, text }) => field === "" || !plain.has(text))
    .map(({ field, text }) => `${field === "" ? "" : `${field}: `}${text.slice(0, LONGEST_RESULT + 1)}`)
  return shorten(lines.join("\n"), LONGEST_RESULT)
}

/** A result may echo its call, so it passes through the redactor of the call too. */
export const resultOf = (event: Event, ceiling: Sensitivity, callRedactor: Redactor): Result => {
  const observation = readObservation(event)
  if (observation === undefined) return { id: event.subject ?? "", text: lost(event) }
  const { id, action, tool, sensitivity } = observation
  const text = redactor(ceiling, sensitivity, event)(startOf(observation))
  return { id, action, tool, sensitivity, text: typeof text === "string" ? callRedactor(text) : text }
}
