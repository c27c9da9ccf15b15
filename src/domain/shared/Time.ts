import * as DateTime from "effect/DateTime"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"

/** Stored times are ISO 8601 in UTC with milliseconds, so they sort and compare as text. */
export const Timestamp = Schema.String.pipe(Schema.pattern(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/))

export const now: Effect.Effect<string> = Effect.map(DateTime.now, DateTime.formatIso)

export const after = (timestamp: string, duration: Duration.DurationInput): string =>
  DateTime.formatIso(DateTime.addDuration(DateTime.unsafeMake(timestamp), duration))

export const millisBetween = (from: string, to: string): number => Date.parse(to) - Date.parse(from)

/** How far the clocks of machines that share a store may differ. */
const SKEW_MILLIS = 5 * 60_000

/** Whether the clock has been set back to before a past moment, so that nobody can tell how long ago that was. */
export const isSetBack = (past: string, now: string): boolean => millisBetween(now, past) > SKEW_MILLIS

const UNIT_MILLIS: Readonly<Record<string, number>> = { ms: 1, s: 1e3, m: 6e4, h: 36e5, d: 864e5 }
const SPAN = /^(\d{1,6}(?:\.\d+)?) ?(ms|s|m|h|d)$/i

/** A length of time as people write it: `90s`, `15m`, `1h`, `7d`. */
export const Span = Schema.transform(
  Schema.String.pipe(
    Schema.filter((text) => SPAN.test(text) || `"${text}" is not a length of time; write it as 90s, 15m, 1h or 7d`),
  ).annotations({ jsonSchema: { type: "string", pattern: SPAN.source } }),
  Schema.DurationFromSelf,
  {
    decode: (text) => {
      const [, count, unit = ""] = SPAN.exec(text) ?? []
      return Duration.millis(Number(count) * (UNIT_MILLIS[unit.toLowerCase()] ?? 0))
    },
    encode: (duration) => `${Duration.toSeconds(duration)}s`,
  },
)

const YEAR_FIRST = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:\d\d)?)?$/i

const instantOf = (text: string): string | undefined => {
  const [, year, month = "", day = "", time = "23:59:59.999", zone = "Z"] = YEAR_FIRST.exec(text) ?? []
  const date = `${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}`
  const instant = DateTime.make(`${date}T${time}${zone.toUpperCase()}`)
  // The date parser rolls 30 February over into March.
  return instant._tag === "Some" && DateTime.formatIsoDate(DateTime.unsafeMake(date)) === date
    ? DateTime.formatIso(instant.value)
    : undefined
}

/** When something ends. A bare date means the end of that day, in UTC. Day-first and month-first dates are refused. */
export const Expiry = Schema.transform(
  Schema.String.pipe(
    Schema.filter(
      (text) => instantOf(text) !== undefined || `"${text}" is not a year-first date; write it as 2027-06-30`,
    ),
  ).annotations({ jsonSchema: { type: "string" } }),
  Timestamp,
  { decode: (text) => instantOf(text) ?? text, encode: (timestamp) => timestamp },
)
