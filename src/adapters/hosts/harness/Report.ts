import * as Duration from "effect/Duration"
import * as Schema from "effect/Schema"

/** How one run of a probe ended, as it is or under one saboteur. Only `asserted` is a failure of the probe's own. */
export const Attempt = Schema.Struct({
  ending: Schema.Literal("passed", "asserted", "crashed", "timed_out", "skipped"),
  reason: Schema.optional(Schema.String),
  /** The names of the probe's saboteurs. */
  saboteurs: Schema.Array(Schema.String),
  /** With the user's Layers: those of their services that were called, and whether a process ran without them. */
  layer: Schema.optional(Schema.Struct({ used: Schema.Array(Schema.String), started_command: Schema.Boolean })),
})
export type Attempt = typeof Attempt.Type

export interface Sabotage {
  readonly name: string
  readonly outcome: "caught" | "survived" | "crashed" | "timed_out" | "skipped"
  readonly reason: string | undefined
}

export interface ProbeReport {
  readonly name: string
  readonly status: "passed" | "failed" | "skipped"
  /** Whether it passed, and then failed on its own assertion under each of its saboteurs. */
  readonly proved: boolean
  readonly duration_ms: number
  readonly reason: string | undefined
  /** Only when they were run. */
  readonly saboteurs: ReadonlyArray<Sabotage> | undefined
  readonly layer: Attempt["layer"]
}

export interface PackReport {
  readonly pack: string
  readonly version: string
  readonly trust: "first_party" | "signed" | "unsigned"
  readonly probes: ReadonlyArray<ProbeReport>
}

export const outOfTime = (timeout: Duration.Duration): Attempt => ({
  ending: "timed_out",
  reason: `it did not end within ${Duration.format(timeout)}`,
  saboteurs: [],
})

export const sabotage = (name: string, { ending, reason }: Attempt): Sabotage => ({
  name,
  outcome: ending === "asserted" ? "caught" : ending === "passed" ? "survived" : ending,
  reason,
})

export const ofProbe = (
  name: string,
  { ending, reason, layer }: Attempt,
  saboteurs: ReadonlyArray<Sabotage> | undefined,
  millis: number,
): ProbeReport => ({
  name,
  status: ending === "passed" || ending === "skipped" ? ending : "failed",
  proved: saboteurs !== undefined && saboteurs.length > 0 && saboteurs.every(({ outcome }) => outcome === "caught"),
  duration_ms: Math.round(millis),
  reason,
  saboteurs,
  layer,
})

/** What is wrong with a probe that ran: its failure, or each saboteur that it did not catch. */
export const faultsOf = ({ status, reason = "it failed", saboteurs = [] }: ProbeReport): ReadonlyArray<string> =>
  status === "failed"
    ? [reason]
    : saboteurs
        .filter(({ outcome }) => outcome !== "caught")
        .map(({ name, outcome, reason }) =>
          outcome === "survived"
            ? `it still passes when ${name}`
            : `it did not fail on an assertion of its own when ${name}: ${reason}`,
        )

/** Why a pass says less about the user's Layers than it seems to. */
export const caveatOf = ({ status, layer }: ProbeReport): string | undefined => {
  if (status !== "passed" || layer === undefined) return undefined
  if (layer.used.length === 0) return "did not use your Layers"
  return layer.started_command ? "ran in part as the command, without your Layers" : undefined
}
