import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import * as Tool from "../../../domain/kernel/Tool.ts"
import { MessagingSettings } from "../../../domain/policy/settings/Remote.ts"
import { AdapterRefused, decodeSettings, type InvalidSettings } from "../shared/AdapterError.ts"
import * as Email from "./Email.ts"
import * as Slack from "./Slack.ts"

export type Options = typeof MessagingSettings.Encoded

/** Stands in for a tool whose section is missing from the settings, and refuses every call before it is held. */
const absent = <const Name extends string>(name: Name, section: string) => {
  const problem = `the messaging adapter has no ${section} settings`
  return Tool.make({
    name,
    level: "L4",
    input: Schema.Never.annotations({ message: () => problem }),
    output: Schema.Never,
    run: () => new AdapterRefused({ tool: name, problem }),
  })
}

export const make = Effect.fnUntraced(function* (settings: typeof MessagingSettings.Type) {
  const post = settings.slack && (yield* Slack.make(settings.slack))
  const send = settings.email && (yield* Email.make(settings.email))
  const tools: ReadonlyArray<Tool.Any> = [post, send].filter((tool) => tool !== undefined)
  const slackPost: NonNullable<typeof post> = post ?? absent("slack.post", "slack")
  const emailSend: NonNullable<typeof send> = send ?? absent("email.send", "email")
  return { slackPost, emailSend, tools }
})

/** Slack posts and mail, to the channels and recipients that the operator has pinned. */
export class Messaging extends Context.Tag("effect-lodestar/Messaging")<
  Messaging,
  Effect.Effect.Success<ReturnType<typeof make>>
>() {}

export const layer = (options: Options): Layer.Layer<Messaging, InvalidSettings> =>
  Layer.effect(Messaging, Effect.flatMap(decodeSettings("messaging", MessagingSettings, options), make))
