import type { Sensitivity } from "../kernel/Contract.ts"

/** Who signed for an erasure or a pruning, and when. */
export interface Removed {
  readonly by: string
  readonly at: string
}

export const timeText = (at: string): string => `${at.slice(0, 10)} ${at.slice(11, 19)} UTC`

export const removedText = ({ by, at }: Removed): string => `by ${by} at ${timeText(at)}`

/** Stands for content that a view may not, or cannot, show. */
export interface Withheld {
  /** The sensitivity that puts it above the ceiling, or what became of it. */
  readonly withheld: Sensitivity | "erased" | "unreadable"
  /** The `payload_hash` of the event that holds it. That is salted, so it confirms no guess. */
  readonly hash: string
  readonly removed?: Removed | undefined
}

/** `A` is text, a list or one of our own records, never a tool's JSON, which could pose as `Withheld`. */
export type Shown<A> = A | Withheld

export const isWithheld = (value: unknown): value is Withheld =>
  typeof value === "object" && value !== null && "withheld" in value

export const withheldText = ({ withheld, hash, removed }: Withheld): string => {
  if (removed !== undefined) return `[erased ${removedText(removed)}]`
  return withheld === "unreadable" ? "[unreadable]" : `[${withheld}, withheld #${hash.slice(0, 8)}]`
}

export const textOf = (shown: Shown<string>): string => (isWithheld(shown) ? withheldText(shown) : shown)

/** Why each piece of a story or a report is withheld. A call's own arguments are not looked into. */
export const withheldIn = (value: unknown): Array<Withheld["withheld"]> => {
  if (isWithheld(value)) return [value.withheld]
  if (typeof value !== "object" || value === null) return []
  return Object.entries(value).flatMap(([key, child]) =>
    key === "arguments" && !isWithheld(child) ? [] : withheldIn(child),
  )
}
