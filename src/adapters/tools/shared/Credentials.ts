import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type { Credential } from "../../../domain/policy/settings/Credential.ts"
import { InvalidSettings } from "./AdapterError.ts"

/** Reads a credential as an adapter's Layer is built. The line end that a secret file leaves on it is dropped. */
export const read = Effect.fnUntraced(function* (adapter: string, credential: Credential) {
  const given = Redacted.isRedacted(credential)
  const empty = new InvalidSettings({
    adapter,
    problem: given ? "a credential is empty" : `the environment variable ${credential.env} is not set`,
  })
  const secret = given ? credential : yield* Effect.orElseFail(Config.redacted(credential.env), () => empty)
  const value = Redacted.value(secret).replace(/[\r\n]+$/, "")
  return value.trim() === "" ? yield* empty : Redacted.make(value)
})

/** A credential that goes in an HTTP header. */
export const readToken = (adapter: string, credential: Credential): Effect.Effect<Redacted.Redacted, InvalidSettings> =>
  Effect.filterOrFail(
    read(adapter, credential),
    (token) => /^[ -~]+$/.test(Redacted.value(token)),
    () => new InvalidSettings({ adapter, problem: "a credential has a character that a header cannot carry" }),
  )
