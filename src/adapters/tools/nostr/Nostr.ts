import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Tool from "../../../domain/kernel/Tool.ts"
import { NostrSettings } from "../../../domain/policy/settings/Remote.ts"
import { decodeSettings, type InvalidSettings } from "../shared/AdapterError.ts"
import * as Fetch from "./Fetch.ts"
import * as Publish from "./Publish.ts"
import * as Setup from "./Setup.ts"

export type Options = typeof NostrSettings.Encoded

export const make = Effect.fnUntraced(function* (settings: typeof NostrSettings.Type) {
  const setup = yield* Setup.make(settings)
  const fetch = Fetch.make(setup)
  const publish = Publish.make(setup)
  const tools: ReadonlyArray<Tool.Any> = setup.key === undefined ? [fetch] : [fetch, publish]
  return { fetch, publish, tools }
})

/** Reads from and publishes to the relays that the operator has pinned. */
export class Nostr extends Context.Tag("effect-lodestar/Nostr")<
  Nostr,
  Effect.Effect.Success<ReturnType<typeof make>>
>() {}

export const layer = (options: Options): Layer.Layer<Nostr, InvalidSettings> =>
  Layer.effect(Nostr, Effect.flatMap(decodeSettings("nostr", NostrSettings, options), make))
