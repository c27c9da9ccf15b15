import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { NostrSettings } from "../../../domain/policy/settings/Remote.ts"
import { shorten } from "../../../domain/shared/Text.ts"
import { InvalidSettings } from "../shared/AdapterError.ts"
import * as Arguments from "../shared/Arguments.ts"
import * as Credentials from "../shared/Credentials.ts"
import * as Network from "../shared/Network.ts"
import * as Scrub from "../shared/Scrub.ts"
import * as NostrEvent from "./NostrEvent.ts"

type Settings = typeof NostrSettings.Type

export const make = Effect.fnUntraced(function* (settings: Settings) {
  const given = settings.secret_key && (yield* Credentials.read("nostr", settings.secret_key))
  const key = given && NostrEvent.parseKey(given)
  if (given !== undefined && key === undefined) {
    return yield* new InvalidSettings({ adapter: "nostr", problem: "secret_key is not 64 hex digits or a valid nsec" })
  }
  return { settings, key, scrubber: Scrub.make([given, key]), pin: yield* Network.pinning(settings.private_ranges) }
})

/** What both tools work from. */
export type Setup = Effect.Effect.Success<ReturnType<typeof make>>

export const relaysArgument = ({ relays }: Settings) =>
  Schema.optional(
    Schema.Array(Arguments.oneOf("relay", relays, (url) => URL.parse(url)?.href ?? url)).pipe(
      Schema.minItems(1, { description: "By default, every pinned relay" }),
    ),
  )

export const chosen = ({ relays }: Settings, asked: ReadonlyArray<string> | undefined): Array<string> =>
  relays.filter((relay) => asked?.includes(relay) ?? true)

/** A relay's own words, fit for a result or an error. */
export const quote = ({ scrubber }: Setup, text: string): string => shorten(scrubber.text(text), 300)
