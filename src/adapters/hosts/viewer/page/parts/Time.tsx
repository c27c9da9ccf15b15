import type { VNode } from "preact"
import { useEffect, useState } from "preact/hooks"

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" })
const DAY = new Intl.DateTimeFormat("en", { dateStyle: "full" })
const MOMENT = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" })
const RELATIVE = new Intl.RelativeTimeFormat("en")

const UNITS = [
  ["day", 864e5],
  ["hour", 36e5],
  ["minute", 6e4],
] as const

/** An edited record may hold anything for a time, and must still be shown. */
const formatted = (format: Intl.DateTimeFormat, at: string): string =>
  Number.isNaN(Date.parse(at)) ? at : format.format(Date.parse(at))

export const dayOf = (at: string): string => formatted(DAY, at)

interface Props {
  readonly at: string
}

export const Clock = ({ at }: Props): VNode => (
  <time dateTime={at} title={at}>
    {formatted(CLOCK, at)}
  </time>
)

export const Moment = ({ at }: Props): VNode => (
  <time dateTime={at} title={at}>
    {formatted(MOMENT, at)}
  </time>
)

export const Relative = ({ at }: Props): VNode => {
  const [, tick] = useState(0)
  useEffect(() => {
    const timer = setInterval(() => tick((n) => n + 1), 15_000)
    return () => clearInterval(timer)
  }, [])
  const ahead = Date.parse(at) - Date.now()
  const unit = UNITS.find(([, millis]) => Math.abs(ahead) >= millis)
  const soon = ahead > 0 ? "in under a minute" : "just now"
  return (
    <time dateTime={at} title={formatted(MOMENT, at)}>
      {unit === undefined ? soon : RELATIVE.format(Math.trunc(ahead / unit[1]), unit[0])}
    </time>
  )
}
