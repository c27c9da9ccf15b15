import * as Config from "effect/Config"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Predicate from "effect/Predicate"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { credentialVariables } from "../../domain/policy/settings/Credential.ts"
import type { StoreError } from "../../domain/shared/Errors.ts"
import { keyedDigest } from "../../domain/shared/Hash.ts"
import * as Json from "../../domain/shared/Json.ts"
import * as Mask from "../../domain/shared/Mask.ts"
import { ActivePolicy } from "../policy/ActivePolicy.ts"
import { Store } from "./Store.ts"

/** Keeps credentials out of the record, and still lets equal values be recognised. */
export class Secrets extends Context.Tag("effect-lodestar/Secrets")<
  Secrets,
  {
    /** `decoded` is the value that `json` was encoded from: whatever it holds as `Redacted` is masked too. */
    readonly mask: (json: Json.Json, decoded?: unknown) => Json.Json
    readonly maskText: (text: string) => string
    /** Keyed with a secret that stays in the store, so an exported digest confirms no guess. */
    readonly digest: (text: string) => string
    /** What a mask shows of the value behind it. */
    readonly fingerprint: (text: string) => string
  }
>() {}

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
  return Secrets.of({
    mask: (json, decoded) => Mask.mask(json, masking(decoded)),
    maskText: (text) => Mask.maskText(text, masking()),
    digest,
    fingerprint,
  })
})

/** Masks these values, and those of the variables that the policy lists under `secrets.env`. */
export const layer = (
  secrets: ReadonlyArray<Redacted.Redacted> = [],
): Layer.Layer<Secrets, StoreError, Store | ActivePolicy> => Layer.effect(Secrets, make(secrets))
