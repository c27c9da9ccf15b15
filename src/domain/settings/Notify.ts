import * as Schema from "effect/Schema"
import { Credential } from "./Credential.ts"

/** Who hears of a hold. */
export const NotifySettings = Schema.Struct({
  /** The URL of an incoming webhook of Slack's, or of one that takes the same messages. */
  webhook: Schema.optional(Credential),
  max_per_minute: Schema.optional(Schema.Int.pipe(Schema.between(1, 60))),
})
