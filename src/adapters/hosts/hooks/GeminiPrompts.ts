import { readFileSync } from "node:fs"
import * as path from "node:path"
import * as Either from "effect/Either"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { Heard } from "../../../domain/agents/Event.ts"
import { fromElsewhere, fromUser } from "../../../domain/agents/Prompt.ts"

/** What `@file` names is appended to the prompt, from this line on. */
const REFERENCED = "--- Content from referenced files ---"

const split = (prompt: string): Heard => {
  const at = prompt.includes(REFERENCED) ? prompt.indexOf(REFERENCED) : prompt.length
  const { typed, foreign } = fromUser(prompt.slice(0, at))
  return { typed, foreign: foreign + prompt.slice(at) }
}

const textOf = (file: string): string =>
  Either.getOrElse(
    Either.try(() => readFileSync(file, "utf8")),
    () => "",
  )

const History = Schema.parseJson(Schema.Array(Schema.Struct({ sessionId: Schema.String, message: Schema.String })))

/** The input history, beside the folder of transcripts. A headless run adds nothing to it. */
const lastTyped = (transcript: string, session: string): string | undefined =>
  Option.getOrUndefined(Schema.decodeOption(History)(textOf(path.join(transcript, "../../logs.json"))))?.findLast(
    ({ sessionId }) => sessionId === session,
  )?.message

/** When another hook rejects a reply, its reason comes as a prompt, in an event just like the user's. */
export const heard = (prompt: string, session: string, transcript: string | undefined): Heard => {
  const parts = split(prompt)
  if (!transcript) return parts
  const typed = lastTyped(transcript, session)
  if (typed === undefined) return textOf(transcript).includes('"type":"gemini"') ? fromElsewhere(prompt) : parts
  if (fromUser(typed).typed === parts.typed) return parts
  // A `/command` or an `@file` is rewritten on its way.
  return { typed: /^\/|(?:^|\s)@/.test(typed) ? typed : "", foreign: prompt }
}
