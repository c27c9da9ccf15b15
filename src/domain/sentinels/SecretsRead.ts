/**
 * What `secret-read-then-egress` remembers of a session besides its latest read: the reads whose results are not on
 * record, and the secrets that a person has already let past.
 */

import * as Schema from "effect/Schema"

/** Says which secrets a read involves. It is left out where that cannot be told, and such a read always counts. */
export const Fingerprints = Schema.optional(Schema.Array(Schema.String))

const OpenRead = Schema.Struct({
  action: Schema.String,
  seq: Schema.Int,
  source: Schema.String,
  /** Of the secrets that were in its files. */
  fingerprints: Fingerprints,
  /** The user was asked, and may have declined. */
  asked: Schema.Boolean,
})
export type OpenRead = typeof OpenRead.Type

export const SecretsRead = Schema.Struct({
  open: Schema.Array(OpenRead),
  /** Each secret's fingerprint, with where in the session it was first read. */
  seen: Schema.Array(Schema.Tuple(Schema.String, Schema.Int)),
  /** A person has let past all that was read up to here. */
  passed: Schema.Int,
})
export type SecretsRead = typeof SecretsRead.Type

export const NONE: SecretsRead = { open: [], seen: [], passed: -1 }

const MOST_OPEN = 32
const MOST_SEEN = 256

const isNew = ({ seen, passed }: SecretsRead, fingerprints: ReadonlyArray<string> | undefined): boolean =>
  fingerprints?.some((it) => !seen.some(([known, seq]) => known === it && seq <= passed)) ?? true

/** Past the limit, the oldest read stands for those that are dropped: it has no action, so no result closes it. */
export const afterIntent = (state: SecretsRead, read: OpenRead): SecretsRead => {
  const [oldest, ...rest] = state.open
  if (oldest === undefined || state.open.length < MOST_OPEN) return { ...state, open: [...state.open, read] }
  const dropped = { action: "", seq: read.seq, source: oldest.source, asked: false }
  return { ...state, open: [dropped, ...rest.slice(1), read] }
}

/** Closes a read. It counts unless it showed no secret, or only ones that a person has let past. */
export const afterResult = (
  state: SecretsRead,
  result: { readonly action?: string; readonly seq: number; readonly fingerprints?: OpenRead["fingerprints"] },
): { readonly state: SecretsRead; readonly counts: boolean } => {
  const shown = result.fingerprints
  const onDisk = state.open.find(({ action }) => action === result.action)?.fingerprints ?? []
  const involved = shown === undefined || shown.length === 0 ? shown : [...new Set([...shown, ...onDisk])]
  const added = (involved ?? []).filter((it) => !state.seen.some(([known]) => known === it))
  return {
    counts: isNew(state, involved),
    state: {
      ...state,
      open: state.open.filter(({ action }) => action !== result.action),
      seen: [...state.seen, ...added.map((it) => [it, result.seq] as const)].slice(-MOST_SEEN),
    },
  }
}

export const afterGrant = (state: SecretsRead, seq: number): SecretsRead => ({
  ...state,
  open: state.open.filter((read) => read.seq > seq),
  passed: Math.max(state.passed, seq),
})

/**
 * A read with no result on record that counts all the same. One that the user may have declined does not, if its
 * secrets were learnt from the disk, because any call that carries one of those is held anyway.
 */
export const unrecorded = (state: SecretsRead): OpenRead | undefined =>
  state.open.findLast(({ asked, fingerprints }) => fingerprints === undefined || (!asked && isNew(state, fingerprints)))
