import * as Schema from "effect/Schema"
import { dialledHost, isLoopback } from "../../shared/Address.ts"
import { Credential } from "./Credential.ts"

/** Who hears of a hold. */
export const NotifySettings = Schema.Struct({
  /** The URL of an incoming webhook of Slack's, or of one that takes the same messages. */
  webhook: Schema.optional(Credential),
  max_per_minute: Schema.optional(Schema.Int.pipe(Schema.between(1, 60))),
})

/** The URL is a credential, so it crosses no network in the clear. */
export const isWebhookUrl = (text: string): boolean => {
  const url = URL.canParse(text) ? new URL(text) : undefined
  return url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(dialledHost(url)))
}
