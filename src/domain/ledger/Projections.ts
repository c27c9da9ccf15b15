/**
 * Pure functions from events to the rows of the tables that index them. `log verify` compares the result with what is
 * stored, and `log rebuild` writes it. Where the events cannot decide a value, the stored one is passed through.
 */

import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import { Answer, ApprovalRequest, Choice, termsDigest } from "../approvals/ApprovalRequest.ts"
import { digest } from "../shared/Hash.ts"
import { REQUEST_ENDINGS } from "../story/Consent.ts"
import { type Event, isWhole } from "./Event.ts"

export type Row = Readonly<Record<string, string | number | null>>

/** What one event adds to its session's counters. Stored counters are checked against this, so it must not change. */
export const countersFor = (type: string): Record<"calls" | "held" | "refused" | "unfinished", number> => {
  const is = (...types: ReadonlyArray<string>): number => Number(types.includes(type))
  return {
    calls: is("action.proposed"),
    held: is("action.pending_approval"),
    refused: is("action.rejected"),
    unfinished: is("action.approved") - is("action.completed", "action.failed"),
  }
}

/** A pruned session keeps its start and its counters, although the events behind them are gone. */
export const sessionRow = (
  first: Event,
  last: Event,
  counts: ReadonlyArray<{ readonly type: string; readonly count: number }>,
  stored: Row | undefined,
): Row => {
  const isPruned = first.tombstone?.kind === "pruned"
  const total = (counter: keyof ReturnType<typeof countersFor>): number =>
    counts.reduce((sum, { type, count }) => sum + count * countersFor(type)[counter], 0)
  return {
    started_at: first.at,
    calls: total("calls"),
    held: total("held"),
    refused: total("refused"),
    unfinished: total("unfinished"),
    ...(isPruned && stored),
    session: first.session,
    project: first.project,
    seq: last.seq,
    hash: last.hash,
    last_at: last.at,
    pruned_to: isPruned ? first.seq : null,
  }
}

/** The payload of `approval.answered`. Earlier releases left the signed answer out. */
const Answered = Schema.Struct({ kind: Choice.fields.kind, approver: Schema.String, answer: Schema.optional(Answer) })
export type Answered = typeof Answered.Type & Pick<Event, "id" | "at">

const decodeAnswered = Schema.decodeUnknownOption(Answered)
const decodeRequest = Schema.decodeUnknownOption(ApprovalRequest)
const decodeChoice = Schema.decodeUnknownOption(Schema.parseJson(Choice))

export interface RequestState {
  readonly ending: Event | undefined
  readonly answers: ReadonlyArray<Answered>
  /** An answer was erased or is unreadable. It may have been a denial, so nothing can grant the request. */
  readonly hasLostAnswer: boolean
}

/** `events` are all those about one request. */
export const requestState = (events: ReadonlyArray<Event>): RequestState => {
  const answered = events.filter(({ type }) => type === "approval.answered")
  const answers = answered.flatMap(({ id, at, payload }) =>
    Option.toArray(decodeAnswered(payload)).map((answer) => ({ ...answer, id, at })),
  )
  return {
    ending: events.find(({ type }) => REQUEST_ENDINGS.includes(type)),
    answers,
    hasLostAnswer: answers.length < answered.length,
  }
}

/** An answer's row has the id of its event. For an answer from an earlier release, only the kind can be compared. */
export const isRecorded = ({ answers }: RequestState, row: unknown, kind: Choice["kind"] | undefined): boolean =>
  answers.some((it) => it.kind === kind && (it.answer === undefined || it.id === row))

/** `hadRemoval` says whether anything was ever erased or pruned in this store. */
export const requestRows = (events: ReadonlyArray<Event>, stored: ReadonlyArray<Row>, hadRemoval: boolean) => {
  const requested = events.find(({ type }) => type === "approval.requested")
  const request = Option.getOrUndefined(decodeRequest(requested?.payload))
  const { ending, answers, hasLostAnswer } = requestState(events)
  if (request === undefined || ending !== undefined) return []
  // An earlier release could erase an answer's reason, and so close its request, without touching an event.
  const mayBeClosed = hasLostAnswer || (hadRemoval && answers.some(({ answer }) => answer === undefined))
  if (stored.length === 0 && mayBeClosed) return []
  const { id, requested_at, deadline } = request
  // The row's digest was made before masking.
  const unmasked = JSON.stringify(request).includes("[masked") ? stored[0]?.terms : undefined
  return [{ id, terms: unmasked ?? termsDigest(request), requested_at, deadline }]
}

export const answerRows = (request: string, events: ReadonlyArray<Event>, stored: ReadonlyArray<Row>): Array<Row> => {
  const state = requestState(events)
  const isOpen = events.some((it) => it.type === "approval.requested" && isWhole(it)) && state.ending === undefined
  if (!isOpen) return []
  if (state.hasLostAnswer) return [...stored]
  const kept = stored.filter(({ id, answer }) =>
    isRecorded(state, id, Option.getOrUndefined(decodeChoice(answer))?.kind),
  )
  const missing = state.answers.filter(({ id, answer }) => answer !== undefined && !kept.some((row) => row.id === id))
  return [...kept, ...missing.map(({ id, answer }) => ({ id, request, answer: JSON.stringify(answer) }))]
}

/** Names one tool of one server in one project. The arguments are columns of `tool_pins`. */
export const pinId = ({ project, server, name }: Row): string => digest([project, server, name]).slice(0, 20)

const decodePin = Schema.decodeUnknownOption(Schema.Struct({ pin: Schema.String }))

/**
 * The events that withheld a tool's definition, and that no acceptance has answered. `events` are those about the
 * definition's digest. An acceptance goes into the same session, so that pruning takes both or neither.
 */
export const unaccepted = (pin: string, events: ReadonlyArray<Event>): Array<Event> => {
  const ofTool = events.filter((it) => !isWhole(it) || Option.exists(decodePin(it.payload), (of) => of.pin === pin))
  const accepted = new Set(ofTool.filter(({ type }) => type === "tool.accepted").map(({ session }) => session))
  return ofTool.filter((it) => it.type === "tool.withheld" && isWhole(it) && !accepted.has(it.session))
}

const decodeCalibration = Schema.decodeUnknownOption(
  Schema.Struct({
    report: Schema.Struct({
      classes: Schema.Array(Schema.Struct({ calibration_class: Schema.String, flagged: Schema.Boolean })),
    }),
  }),
)

/** `latest` is the project's last `calibration.computed`. */
export const flagRows = (project: string, latest: Event | undefined, stored: ReadonlyArray<Row>): ReadonlyArray<Row> =>
  Option.match(decodeCalibration(latest?.payload), {
    onNone: () => stored,
    onSome: ({ report }) =>
      report.classes.filter(({ flagged }) => flagged).map((it) => ({ project, class: digest(it.calibration_class) })),
  })
