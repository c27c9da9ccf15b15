/** Works out how a belief stands from the events about it. Recall, `log verify` and `log rebuild` all use this. */

import * as Arr from "effect/Array"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { type Event, isIntact, isWhole } from "../ledger/Event.ts"
import { Belief } from "./Belief.ts"
import * as Judgement from "./Judgement.ts"
import { type Axis, Statuses, Transition } from "./Lifecycle.ts"

/** `belief.revised` holds the whole belief, after a person's verdict or once earlier events about it were removed. */
export const STATE_EVENTS = ["belief.adopted", "belief.revised"]
export const BELIEF_EVENTS = [...STATE_EVENTS, "belief.transitioned"]

type Move = Transition & Pick<Event, "at" | "actor">

const AXES = Struct.keys(Statuses.fields)
const decodeBelief = Schema.decodeUnknownOption(Belief)
const decodeTransition = Schema.decodeUnknownOption(Transition)

const latestState = (events: ReadonlyArray<Event>): { belief: Belief; event: Event } | undefined =>
  Arr.filterMap(events, (event) =>
    STATE_EVENTS.includes(event.type)
      ? Option.map(decodeBelief(event.payload), (belief) => ({ belief: { ...belief, project: event.project }, event }))
      : Option.none(),
  )
    .sort((left, right) => left.belief.version - right.belief.version)
    .at(-1)

const movesIn = (events: ReadonlyArray<Event>): Array<Move> =>
  Arr.filterMap(events, ({ type, payload, at, actor }) =>
    type === "belief.transitioned"
      ? Option.map(decodeTransition(payload), (move) => ({ ...move, at, actor }))
      : Option.none(),
  )

/** Clocks cannot order the events of different sessions. The final status is the one entered more often than left. */
const statusAfter = (start: string, moves: ReadonlyArray<Move>): string => {
  const entered = [start, ...moves.map(({ to }) => to)]
  for (const { from } of moves) if (entered.includes(from)) entered.splice(entered.indexOf(from), 1)
  return entered.at(-1) ?? start
}

const applying = (moves: ReadonlyArray<Move>, belief: Belief): Belief => {
  const on = (axis: Axis) => moves.filter((move) => move.axis === axis)
  return {
    ...belief,
    ...Object.fromEntries(AXES.map((axis) => [axis, statusAfter(belief[axis], on(axis))])),
    superseded_by: moves.findLast((move) => move.superseded_by !== undefined)?.superseded_by ?? belief.superseded_by,
  }
}

const promotionIn = ({ evidence, confidence, verified_by, last_verified_at }: Belief) => ({
  evidence,
  confidence,
  verified_by,
  last_verified_at,
})

/** Releases before `belief.revised` recorded the moves of a promotion, but not that it was later repeated. */
const withOldPromotion = (belief: Belief, moves: ReadonlyArray<Move>, stored: Belief | undefined): Belief => {
  const promotion = moves.findLast(
    ({ belief_version: version, by, reason }) =>
      version === undefined && by === "user" && reason.endsWith("chose to promote it"),
  )
  if (promotion === undefined) return belief
  const promoted = Judgement.verified(belief, promotion.actor, promotion.at)
  return stored?.verified_by === undefined ? promoted : { ...promoted, ...promotionIn(stored) }
}

/**
 * The belief as its events have it, or nothing if they do not show it. `events` are all those about it, oldest first.
 * `stored` is what its row says, and supplies only what no event records, such as when a measurement was repeated.
 */
export const replay = (
  events: ReadonlyArray<Event>,
  stored: Belief | undefined,
  isSound = isIntact,
): Belief | undefined => {
  const whole = events.filter(isWhole)
  const start = whole.every(isSound) ? latestState(whole) : undefined
  if (start === undefined) return undefined
  if (whole.length === 1 && stored === undefined) return start.belief
  const moves = movesIn(whole).filter(({ belief_version: version, at }) =>
    version === undefined
      ? start.event.type === "belief.adopted" || at > start.event.at
      : version > start.belief.version,
  )
  const moved = { ...applying(moves, start.belief), version: start.belief.version + moves.length }
  const belief = withOldPromotion(moved, moves, stored)
  return {
    ...belief,
    version: Math.max(belief.version, stored?.version ?? 0),
    ...(belief.kind === "measurement" && { last_verified_at: stored?.last_verified_at ?? belief.last_verified_at }),
  }
}

/** The time of the latest event that an earlier release removed without first recording the beliefs that it bore on. */
export const lostUntil = (events: ReadonlyArray<Event>): string | undefined =>
  events
    .flatMap(({ tombstone, at }) => (tombstone === undefined || tombstone.beliefs_kept === true ? [] : [at]))
    .sort()
    .at(-1)

/** As `replay`, where events up to the time `lost` may be missing. The row stands for whatever those could have said. */
export const replayAfterLoss = (events: ReadonlyArray<Event>, stored: Belief, lost: string): Belief | undefined => {
  const whole = events.filter(isWhole)
  const wasErased = events.some(({ type, tombstone }) => type === "belief.adopted" && tombstone?.kind === "erased")
  if (wasErased || !whole.every(isIntact)) return undefined
  const start = latestState(whole)
  if ((start?.event.at ?? stored.observed_at) > lost) return replay(events, stored)
  const before = {
    ...(start?.belief ?? stored),
    ...Struct.pick(stored, ...AXES, "version"),
    ...promotionIn(stored),
    superseded_by: stored.superseded_by,
  }
  const since = movesIn(whole).filter(({ at }) => at > lost)
  return { ...before, ...Object.fromEntries(since.map(({ axis, to }) => [axis, to])) }
}
