import * as Arr from "effect/Array"
import * as Config from "effect/Config"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Equivalence from "effect/Equivalence"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { credentialVariables } from "../../domain/policy/settings/Credential.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { keyedDigest } from "../../domain/shared/Hash.ts"
import * as Json from "../../domain/shared/Json.ts"
import * as Mask from "../../domain/shared/Mask.ts"
import { rememberingLast } from "../../domain/shared/Memo.ts"
import { ActivePolicy } from "../policy/ActivePolicy.ts"
import { Store } from "./Store.ts"

/** Keeps credentials out of the record, and still lets equal values be recognised. */
export class Secrets extends Context.Tag("effect-lodestar/Secrets")<
  Secrets,
  {
    /** `decoded` is the value that `json` was encoded from: whatever it holds as `Redacted` is masked too. */
    readonly mask: (json: Json.Json, decoded?: unknown) => Json.Json
    /** `mask` for one value, given more stretches of text to hide. It masks again only when those have changed. */
    readonly masker: (json: Json.Json, decoded?: unknown) => (spans: ReadonlyArray<Redacted.Redacted>) => Json.Json
    /** An event's payload as JSON would carry it, masked. See `alreadyMasked`. */
    readonly maskPayload: (payload: unknown) => Json.Json
    readonly maskText: (text: string) => string
    /** Keyed with a secret that stays in the store, so an exported digest confirms no guess. */
    readonly digest: (text: string) => string
    /** What a mask shows of the value behind it. */
    readonly fingerprint: (text: string) => string
  }
>() {}

const MASKED_FIELD = Symbol("the field that is already masked")

/** Marks a field of an event's payload as a result of `mask`, so that the ledger does not mask it again under its lock. */
export const alreadyMasked = <Field extends string, A extends Readonly<Record<Field, Json.Json>>>(
  payload: A,
  field: Field,
): A => ({ ...payload, [MASKED_FIELD]: field })

const areSame = Arr.getEquivalence(Redacted.getEquivalence(Equivalence.string))

const redactedIn = (value: unknown, depth = 0): Array<string> => {
  if (Redacted.isRedacted(value)) return [Redacted.value(value)].filter(Predicate.isString)
  if (!Predicate.isObject(value) || ArrayBuffer.isView(value) || depth > Json.MAX_DEPTH) return []
  return Object.values(value).flatMap((child) => redactedIn(child, depth + 1))
}

const make = Effect.fnUntraced(function* (given: ReadonlyArray<Redacted.Redacted>) {
  const { sql, read } = yield* Store
  const policy = yield* ActivePolicy
  const [{ value: key }] = yield* read(
    Effect.flatMap(
      sql`SELECT value FROM settings WHERE name = 'digest_key'`,
      Schema.decodeUnknown(Schema.Tuple(Schema.Struct({ value: Schema.Redacted(Schema.String) }))),
    ),
  )
  const fromEnvironment = yield* Effect.allSuccesses(
    [
      ...(policy.document.secrets?.env ?? []),
      ...credentialVariables([policy.document.adapters, policy.document.notify]),
    ].map((it) => Config.redacted(it)),
  )
  const digest = (text: string): string => keyedDigest(Redacted.value(key), text)
  const fingerprint = (text: string): string => digest(text).slice(0, 8)
  const always = redactedIn([given, fromEnvironment])
  const masking = (decoded?: unknown): Mask.Masking => ({
    configured: decoded === undefined ? always : [...always, ...redactedIn(decoded)],
    fingerprint,
  })
  const mask: Secrets["Type"]["mask"] = (json, decoded) => Mask.mask(json, masking(decoded))
  const maskWhole = (payload: unknown): Json.Json => mask(JSON.parse(JSON.stringify(payload) ?? "null"))
  return Secrets.of({
    mask,
    masker: (json, decoded) => rememberingLast(areSame, (spans) => mask(json, [decoded, spans])),
    maskPayload: (payload) => {
      if (!Predicate.isRecord(payload) || typeof payload[MASKED_FIELD] !== "string") return maskWhole(payload)
      const field = payload[MASKED_FIELD]
      return Object.assign({}, maskWhole({ ...payload, [field]: null }), { [field]: payload[field] as Json.Json })
    },
    maskText: (text) => Mask.maskText(text, masking()),
    digest,
    fingerprint,
  })
})

/** Masks these values, and those of the variables that the policy lists under `secrets.env`. */
export const layer = (
  secrets: ReadonlyArray<Redacted.Redacted> = [],
): Layer.Layer<Secrets, StoreError, Store | ActivePolicy> => Layer.effect(Secrets, make(secrets))
